"""Rows of figures, and how their cells are written."""

import math
from collections.abc import Sequence
from typing import Any

type Row = dict[str, Any]
"""Text, numbers or None, by heading."""

RATIOS = frozenset({"r", "R", "Rc", "Rp", "Rcv", "R²", "R²c", "R²p", "R²cv", "Slope", "Jaccard"})
LAB_VALUES = frozenset({"Lowest", "Highest", "Mean", "Lab value", "Predicted"})


def columns_of(rows: Sequence[Row]) -> dict[str, list[Any]]:
    """Every heading that a row has, in the rows' order. A missing or undefined cell is None."""
    headings: list[str] = []
    for row in rows:
        place = 0
        for heading in row:
            if heading not in headings:
                headings.insert(place, heading)
            place = headings.index(heading) + 1
    return {heading: [_plain(row.get(heading)) for row in rows] for heading in headings}


def cell_text(heading: str, value: Any) -> str:
    """A cell as people read it: three digits, four for a lab value, or a tenth of a percent."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if heading.endswith("%"):
        return f"{value:.1f}"
    if heading in RATIOS:
        return f"{value:z.3f}"
    digits = 4 if heading in LAB_VALUES else 3
    whole = 10 ** (digits - 1) - 0.05 <= abs(value) < 1e6
    return f"{value:.0f}" if whole else f"{value:z#.{digits}g}"


def _plain(cell: Any) -> Any:
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else None
    return cell
