"""CSV that no spreadsheet will run as a formula."""

import csv
import re
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

type Column = Sequence[Any] | NDArray[Any]

# A spreadsheet set to semicolons or tabs starts a new cell after one of those, quoted or not.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ '"]*[=+\-@]|[\t\r])""")
_GUARD = re.compile(r"""(?:^|(?<=[;\t\r\n]))'(?=[ '"]*[=+\-@]|[\t\r])""")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_CELLS_AT_ONCE = 1 << 18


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
