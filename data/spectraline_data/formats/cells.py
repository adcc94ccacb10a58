"""Cells as people type them: numbers in any locale, gaps and labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from spectraline_data.formats.csv_writer import unguard

type Cell = str | float
type DecimalMark = Literal[".", ","] | None

GAPS = frozenset({"", "na", "n/a", "n.a.", "n.a", "nan", "null", "<na>", "-", "--", "–", "—", "?"})
_SPREADSHEET_ERROR = re.compile(r"#(n/a|nv|[a-z/0]+[!?])")
_PLAIN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ '’.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_FRACTION = re.compile(r"[+-]?[\d '’.,]*?([.,])\d+(?:[eE][+-]?\d+)?")
_CODE = re.compile(r"0\d+|\d{16,}")
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]")


def text(cell: Cell) -> str:
    """A cell's text without padding, and with accents in one form."""
    if not isinstance(cell, str):
        return "" if cell != cell else repr(float(cell)).removesuffix(".0")
    return unguard(unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))).strip()


def folded(cell: Cell) -> str:
    """A cell's text for comparing, whatever its letter case and width."""
    return " ".join(unicodedata.normalize("NFKC", text(cell)).casefold().split())


def is_gap(cell: Cell) -> bool:
    word = folded(cell)
    return word in GAPS or bool(_SPREADSHEET_ERROR.fullmatch(word))


def decimal_mark(cells: Iterable[Cell]) -> DecimalMark:
    """The mark that most cells use, among those such as 0,5 that can be read only one way."""
    marks = Counter(
        match[1]
        for cell in cells
        if isinstance(cell, str)
        and len(cell) < 40
        and (match := _FRACTION.fullmatch(cell.strip()))
        and cell.count(match[1]) == 1
        and not _EITHER_WAY.fullmatch(match[0])
    )
    return None if not marks else "," if marks[","] > marks["."] else "."


def number(cell: Cell, mark: DecimalMark) -> float | None:
    """A cell's number, or None. `mark` settles whether 1,234 is over a thousand."""
    if not isinstance(cell, str):
        return cell
    if mark != "," and _PLAIN.fullmatch(cell):
        return float(cell)
    digits = folded(cell).replace("−", "-")
    if either := _EITHER_WAY.fullmatch(digits):
        if mark is None and either[1] == ",":
            raise ValueError(
                f"{digits} may have a decimal comma or a thousands comma; "
                "save the numbers with decimal points and no thousands separators"
            )
        if either[1] != (mark or "."):
            digits = digits.replace(either[1], "")
    elif grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped[1], "")
    digits = digits.replace(",", ".")
    return float(digits) if _PLAIN.fullmatch(digits) else None


def typed_column(cells: Sequence[Cell], mark: DecimalMark) -> NDArray[Any]:
    """Numbers with NaN for a gap if every cell allows it, or else text with "" for a gap."""
    filled = [cell for cell in dict.fromkeys(cells) if not is_gap(cell)]
    mark = decimal_mark(filled) or mark
    numbers = {}
    for cell in filled:
        if isinstance(cell, str) and _CODE.fullmatch(text(cell)):
            break  # 007 is a name.
        value = number(cell.strip().removesuffix("%") if isinstance(cell, str) else cell, mark)
        if value is None:
            break
        numbers[cell] = value
    else:
        return np.array([numbers.get(cell, np.nan) for cell in cells], float)
    labels = {cell: text(cell) for cell in filled}
    if "+" in labels.values():  # Beside positive results, a dash is a negative one.
        labels |= {cell: "-" for cell in set(cells) if text(cell) in ("-", "–")}
    return np.array([labels.get(cell, "") for cell in cells], object)


def one_spelling(labels: NDArray[Any]) -> dict[str, str]:
    """The usual spelling of each label that is also typed another way, as Spain and `spain.` are.

    Codes of a letter or two, such as Aa and AA, are left apart.
    """
    usual: dict[str, str] = {}
    changes = {}
    for label, _ in Counter(labels).most_common():
        key = folded(label).removesuffix(".")
        if len(key) > 2 and usual.setdefault(key, label) != label:
            changes[label] = usual[key]
    return changes
