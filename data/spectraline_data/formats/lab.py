"""Lab sheets: reference values by sample id."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class LabSheet:
    """What the lab measured."""

    ids: list[str]
    columns: dict[str, NDArray[Any]]
    """Float64 with NaN for a gap, or `str` objects with ""."""


def read_lab(path: Path) -> LabSheet:
    """Read a lab sheet."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        headings, *rows = csv.reader(file)
    cells = np.array(rows, dtype=object)
    cells[cells == ""] = "nan"
    columns = {name: cells[:, i].astype(float) for i, name in enumerate(headings) if i}
    return LabSheet(cells[:, 0].tolist(), columns)
