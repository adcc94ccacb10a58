"""CSV that no spreadsheet will run as a formula."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from spectraline_data.formats.axes import likely_unit
from spectraline_schemas.files import replacing
from spectraline_schemas.spectra import Spectra

type Column = Sequence[Any] | NDArray[Any]

# A spreadsheet set to semicolons or tabs starts a new cell after one of those, quoted or not.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ '"]*[=+\-@]|[\t\r])""")
_GUARD = re.compile(r"""(?:^|(?<=[;\t\r\n]))'(?=[ '"]*[=+\-@]|[\t\r])""")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_CELLS_AT_ONCE = 1 << 18
_REPLICATE_OF = "replicate_of"


def write_csv(stream: TextIO, columns: Mapping[str, Column], *, header: bool = True) -> None:
    """Write equally long columns. None and NaN are empty cells.

    Open a file for it with `newline=""`.
    """
    writer = csv.writer(stream, lineterminator="\n")
    if header:
        writer.writerow(map(guard, columns))
    step = max(1, _CELLS_AT_ONCE // max(1, len(columns)))
    for start in range(0, max(map(len, columns.values()), default=0), step):
        cells = [_cells(column[start : start + step]) for column in columns.values()]
        writer.writerows(zip(*cells, strict=True))


def save_csv(path: Path, columns: Mapping[str, Column], encoding: str = "utf-8") -> None:
    """`write_csv` to a file. A crash leaves any older file as it was."""
    with replacing(path) as partial, partial.open("w", encoding=encoding, newline="") as stream:
        write_csv(stream, columns)


def wide_columns(spectra: Spectra) -> dict[str, Column]:
    """One row a spectrum: its id, its other columns, then a column for each band.

    The quantity, the unit and the groups get a column each where a reader could not tell them.
    """
    stated: dict[str, Column] = {}
    if spectra.quantity:
        stated["quantity"] = [spectra.quantity] * len(spectra)
    if spectra.unit != likely_unit(spectra.axis):
        stated["axis_unit"] = [spectra.unit] * len(spectra)
    headings = (repr(position).removesuffix(".0") for position in spectra.axis.round(9).tolist())
    bands = dict(zip(headings, spectra.values.T, strict=True))
    taken = {"sample_id", *stated, *bands}
    own = {"lab_" * (name.lower() in taken) + name: c for name, c in spectra.columns.items()}
    if (group := spectra.metadata.get("group")) and group != group_heading(own):
        own[spectra.heading(_REPLICATE_OF) or _REPLICATE_OF] = spectra.column(group)
    return {"sample_id": spectra.ids, **own, **stated, **bands}


def group_heading(headings: Iterable[str]) -> str | None:
    """The column that says which rows are one sample, in a table from `convert` or `extract`."""
    spelt = {heading.casefold(): heading for heading in headings}
    return spelt.get(_REPLICATE_OF) or (
        spelt.get("group") if {"cube", "object"} <= spelt.keys() else None
    )


def guard(text: str) -> str:
    """Put an apostrophe wherever a spreadsheet would see a formula begin."""
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub("'", text)


def unguard(text: str) -> str:
    """The text that `guard` was given."""
    return _GUARD.sub("", text) if "'" in text else text


def _cells(column: Column) -> list[str]:
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        cells: list[str] = np.where(np.isnan(column), "", column.astype(str)).tolist()
        return cells
    return ["" if cell is None or cell != cell else guard(str(cell)) for cell in column]
