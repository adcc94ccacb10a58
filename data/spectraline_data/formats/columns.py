"""Tables with one spectrum a column, as instruments export them."""

import re
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from spectraline_data.formats.assemble import named_quantity
from spectraline_data.formats.cells import Cell, DecimalMark, folded, is_gap, number, text
from spectraline_data.formats.headings import Bands
from spectraline_data.formats.labels import id_rank
from spectraline_data.formats.layout import AXIS_HEADING, Row, bands_in, caption, pick, ragged

_CHANNEL = re.compile(
    r"(dark|white|ref|reference|sample|raw)( signal| spectrum| counts)?( ?[(\[]\D*[)\]])?"
)
_X_UNITS = re.compile(r"x[ _-]?units?:?")
_Y_UNITS = re.compile(r"(y[ _-]?units?|mode/unit)\W*")


@dataclass(frozen=True, eq=False)
class Turned:
    """The table with rows and columns exchanged."""

    headings: Row
    bands: Bands
    spectra: dict[int, Row]
    """By the number of their column."""
    x_label: str
    y_label: str


def turn(rows: list[Row], index: int, mark: DecimalMark) -> Turned:
    """Turn a table whose axis is in column `index`."""
    columns = [list(column) for column in zip_longest(*rows, fillvalue="")]
    headings = columns[index]
    bands = bands_in(headings, mark)
    if not bands or len(set(bands.positions)) <= len(bands.positions) / 2:
        raise ValueError(
            f"the wavelengths in column {index + 1} repeat or change direction; "
            "give each spectrum a column or a row of its own"
        )
    width = max(len(rows[place]) for place in bands.places[:3])
    for place in bands.places.tolist():
        if len(rows[place]) < width - 1 or len(rows[place]) < 2 or any(rows[place][width:]):
            raise ValueError(ragged(f"row {place + 1}", len(rows[place]), width))

    top, x_label = int(bands.places[0]), caption(headings)
    spectra = {
        i: columns[i]
        for i in range(width)
        if i != index
        and _is_spectrum(pick(columns[i], bands), mark, leading=i < index)
        and not (i < index and caption(columns[i]))  # The axis again, in another unit.
    }
    if index + 2 in spectra and pick(spectra[index + 2], bands) == pick(headings, bands):
        _names_from_axes(columns[index:width], top)
    spectra = _without_channels(spectra, top)
    others = set(range(len(headings))).difference(bands.places.tolist())

    def clear(place: int) -> None:
        for column in headings, *spectra.values():
            column[place] = ""

    y_label = ""
    for place in sorted(others):
        heading = folded(headings[place])
        cells = [cell for column in spectra.values() if (cell := text(column[place]))]
        words = {cell for cell in cells if not AXIS_HEADING.search(folded(cell))}
        alike = len(words) == 1 and (not heading or AXIS_HEADING.search(heading))
        if _X_UNITS.fullmatch(heading):
            x_label = " ".join([x_label, *cells])
        elif len(words) == 1 and (
            _Y_UNITS.fullmatch(heading) or (alike and named_quantity(*words))
        ):
            y_label += f" {words.pop()}"
        elif len(cells) >= min(2, len(spectra)):
            continue  # Ids or lab values. A title fills fewer cells.
        clear(place)

    above = [p for p in range(top) if any(text(column[p]) for column in spectra.values())]
    if not any(id_rank(headings[p]) is not None for p in above):
        named = [p for p in above if not headings[p] or AXIS_HEADING.search(folded(headings[p]))]
        if (
            len(spectra) == 1 and x_label
        ):  # Its file names it, and its heading says what was measured.
            for place in named:
                y_label += f" {text(next(iter(spectra.values()))[place])}"
                clear(place)
        elif named or (above and len(spectra) > 1):
            headings[(named or above)[0]] = "sample_id"
    return Turned(headings, bands, {i + 1: spectra[i] for i in spectra}, x_label, y_label)


def _is_spectrum(cells: Row, mark: DecimalMark, *, leading: bool) -> bool:
    """Remarks are not, and nor are the numbers of rows or pixels that come before the axis."""
    numbers = (value for cell in cells if (value := number(cell, mark or ".")) is not None)
    if not leading:
        failed = any(map(text, cells)) and all(map(is_gap, cells))
        return failed or next(numbers, None) is not None
    steps = np.diff(list(numbers))
    return len(steps) > len(cells) / 2 and not (steps == steps[0].round()).all()


def _names_from_axes(columns: list[list[Cell]], top: int) -> None:
    """Where each spectrum has its own wavelengths beside it, its name stands over those."""
    for axis, values in zip(columns[::2], columns[1::2], strict=False):
        for place in range(top):
            if not text(values[place]):
                axis[place], values[place] = "", axis[place]


def _without_channels(spectra: dict[int, list[Cell]], top: int) -> dict[int, list[Cell]]:
    """A result that comes with the counts behind it is one spectrum, and not several."""
    for place in range(max(0, top - 3), top):  # Units and an empty row may follow the names.
        names = {i: folded(column[place]) for i, column in spectra.items()}
        results = [i for i, name in names.items() if not _CHANNEL.fullmatch(name)]
        if len(results) == 1 and (named_quantity(name := names[results[0]]) or name == "processed"):
            return {results[0]: spectra[results[0]]}
    return spectra
