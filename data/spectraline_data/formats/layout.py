"""Where a table's axis lies: along a row of headings, or down a column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from spectraline_data.formats.cells import Cell, DecimalMark, folded, number, text
from spectraline_data.formats.headings import Bands, find_bands
from spectraline_data.formats.labels import id_rank

type Row = Sequence[Cell]

HEAD_ROWS = 200
"""How far down the headings are sought."""

AXIS_HEADING = re.compile(
    r"wave|wellen|d.onde|de onda|lambda|λ|raman|^\W*(nm|[uμ]m|cm.{0,2}1|1/cm|wl|x|band)\W*$"
)


class NoAxis(ValueError):
    """A table that holds no spectra."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The row or column of band positions."""

    across: bool
    """True when the axis is a row, and so is each spectrum."""
    index: int
    bands: Bands


def filled(row: Row) -> int:
    return len(row) - row.count("")


def pick(row: Row, bands: Bands) -> Row:
    """A row's cells under the bands."""
    first, last = bands.places[0], bands.places[-1]
    if last - first + 1 == len(bands.places):
        return row[first : last + 1]
    picked: Row = itemgetter(*bands.places.tolist())(row)
    return picked


def ragged(where: str, cells: int, width: int) -> str:
    cause = "it is cut short" if cells < width else "a cell holds a separator and needs quotes"
    return f"{where} has {cells:,} cells in place of {width:,}, so {cause}"


def bands_in(line: Row, mark: DecimalMark) -> Bands | None:
    """The bands in a row or column, whose first cells may name their unit."""
    return find_bands(tuple(line), mark, caption(line))


def caption(line: Row) -> str:
    """The words that speak of the axis, before a row or column turns to numbers."""
    words, run = [], 0
    for cell in line[:HEAD_ROWS]:
        run = run + 1 if number(cell, ".") is not None else 0
        if run == 3:
            break
        words.append(folded(cell))
    return " ".join(filter(AXIS_HEADING.search, words))


def find_layout(head: Sequence[Row], mark: DecimalMark) -> Layout:
    """Judge by a table's first rows."""
    across, down = _across(head, mark), _down(head, mark)
    if across and down:
        return across if _spectra_are_rows(head, across, down, mark) else down
    if layout := across or down:
        return layout
    raise NoAxis(
        "no row or column of it holds wavelengths or wavenumbers; "
        "head each band with its position, such as 740 or 740 nm"
    )


def _across(head: Sequence[Row], mark: DecimalMark) -> Layout | None:
    widths = list(map(filled, head))
    widest = max(widths, default=0)
    wide = [index for index, width in enumerate(widths) if width > widest / 2]
    # Two cells a row are one spectrum in a column, or too little to search for long.
    searched = wide[: 20 if widest > 2 else 2]
    for index, following in zip(searched, [*wide[1:], None], strict=False):
        if not (bands := bands_in(head[index], mark)):
            continue
        if following is not None and _has_ids(head[following]) and not _has_ids(head[index]):
            lower = bands_in(head[following], mark)
            if lower and lower.even:
                continue  # Pixel numbers, or another unit, above the headings.
        # Rising counts can pass for an axis, but then the next row resembles them.
        if following is not None and not bands.even:
            below = _numbers([head[following]], bands, mark)[0]
            if np.mean(np.abs(below / bands.positions - 1) < 0.3) > 0.8:
                return None
        if following is not None or index == wide[0]:
            return Layout(True, index, bands)
    return None


def _has_ids(headings: Row) -> bool:
    return any(id_rank(cell) is not None for cell in headings[:8])


def _down(head: Sequence[Row], mark: DecimalMark) -> Layout | None:
    """The first column in use, or a later one that is headed as an axis."""
    first = True
    for index in range(min(8, max(map(len, head), default=0))):
        column = [row[index] if index < len(row) else "" for row in head]
        if not any(column):
            continue
        if (first or caption(column)) and (bands := bands_in(column, mark)):
            rest = column[bands.places[0] :]
            if len(bands.places) >= max(3, 0.8 * filled(rest)):
                return Layout(False, index, bands)
        first = False
    return None


def _spectra_are_rows(head: Sequence[Row], across: Layout, down: Layout, mark: DecimalMark) -> bool:
    """Decide when ids such as 1001, 1002 look like an axis too."""
    places = down.bands.places
    if across.index >= places[0]:  # The two cross, so one of them is data.
        longer = len(across.bands.places) > len(places)
        return longer and not any(map(filled, head[: across.index]))
    if across.bands.worded != down.bands.worded:
        return down.bands.worded

    # A spectrum is smoother along its axis than from one sample to the next.
    values = _numbers([head[place] for place in places[:50]], across.bands, mark)
    odds = 1.0
    if min(values.shape) > 2 and np.isfinite(values).all():
        down_rows, along_rows = (np.abs(np.diff(values, 2, axis)).mean() for axis in (0, 1))
        odds = (down_rows + 1e-12) / (along_rows + 1e-12)
    if corner := folded(head[across.index][down.index]):
        odds *= 1 / 30 if AXIS_HEADING.search(corner) else 30
    if any(filled(row) > 2 for row in head[across.index + 1 : places[0]]):
        odds /= 30  # Rows of lab values seem to lie between the ids and the bands.
    if 1 / 3 < odds < 3:
        raise ValueError(
            f"both row {across.index + 1} ({across.bands.label}, ...) and column {down.index + 1} "
            f"({text(head[places[0]][down.index])}, ...) could be the wavelengths; head that "
            "column `sample_id` if it holds ids, or `wavelength` if it holds wavelengths"
        )
    return odds > 1


def _numbers(rows: Sequence[Row], bands: Bands, mark: DecimalMark) -> np.ndarray:
    cells = ([row[place] if place < len(row) else "" for place in bands.places] for row in rows)
    return np.array([[number(cell, mark or ".") for cell in row] for row in cells], float)
