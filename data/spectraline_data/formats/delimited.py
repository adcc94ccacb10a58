"""Text with cells between commas, semicolons, tabs or spaces."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

import numpy as np

from spectraline_data.formats.assemble import assemble
from spectraline_data.formats.cells import DecimalMark, folded
from spectraline_data.formats.headings import FARTHEST, NEAREST
from spectraline_data.formats.labels import id_rank
from spectraline_data.formats.layout import AXIS_HEADING
from spectraline_data.formats.table import read_table
from spectraline_schemas.spectra import Spectra

LARGE_BYTES = 4 << 20
"""The size from which Arrow's speed repays the time to import it."""

_NUMBER = re.compile(r"\s*[+-]?(\d[\d.,]*(?<!,)|\.\d+)([eE][+-]?\d+)?\s*")
_LAST_DECIMALS = re.compile(r"[.,](\d*(?:[eE][+-]?\d*)?)\s*$")


@dataclass(frozen=True)
class Delimited:
    """A text and what separates its cells."""

    content: str
    separator: str

    @property
    def usual_mark(self) -> DecimalMark:
        """Spreadsheets use semicolons where the comma is the decimal mark."""
        return "," if self.separator == ";" and "." not in self.content else None

    def rows(self) -> Iterator[list[str]]:
        if self.separator == " ":  # NumPy and IDL write the headings as a comment.
            content = re.sub(r"(?m)^ *[#;%] +|^ +| +$", "", self.content)
            return csv.reader(io.StringIO(content), delimiter=" ", skipinitialspace=True)
        lines = (line[0] for line in re.finditer(r".*\n|.+", self.content))
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=False)


def decode(data: bytes) -> str:
    """Text as editors and spreadsheets save it."""
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(data, cp_isolation=encodings, threshold=9, preemptive_behaviour=False)
    if not matches:
        raise ValueError("it is not UTF-8 text; if it is a table, save it again as CSV UTF-8")
    # The library ranks by how tidy the text looks, and can then take good UTF-8 for Windows-1252.
    return str(min(matches, key=lambda match: encodings.index(match.encoding)))


def split(data: bytes) -> Delimited:
    """Decode a table, and find the separator that yields even rows and most numbers."""
    content = decode(data).replace("\r\n", "\n").replace("\r", "\n")
    lines = content[: 1 << 18].rstrip("\n\t ,;").split("\n")
    sample = [line[:400] for line in lines[:: -1 - len(lines) // 8] if line.strip("\t ,;")] or [""]

    def merit(separator: str) -> tuple[bool, bool, int]:
        rows = [next(Delimited(line, separator).rows(), []) for line in sample]
        width = median_low(map(len, rows))
        numbers = median_low(sum(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in rows)
        regular = len({line.count(separator) for line in lines[:20] if line}) == 1
        return width > 1 and (separator != " " or numbers >= max(2, width - 2)), regular, numbers

    present = [separator for separator in "\t;| ," if any(separator in line for line in sample)]
    separator = max(present, key=merit) if len(present) > 1 else (*present, ",")[0]
    return Delimited(_corner(lines, separator) + content, separator)


def _corner(lines: list[str], separator: str) -> str:
    """The heading that R's `write.table`, known by its quotes, leaves out over the row names."""
    quoted = [line[:1] + line[-1:] for line in lines[:2]]
    if len(quoted) == 2 and quoted[0] == '""' and re.fullmatch(r'"\d', quoted[1]):
        headings, first = (next(Delimited(line, separator).rows()) for line in lines[:2])
        if len(first) == len(headings) + 1 and id_rank(headings[0]) is None:
            return f'""{separator}'
    return ""


def check_ending(content: str) -> None:
    """Refuse a text that stops inside a number, where the others have fixed decimals."""
    if content.endswith(("\n", "\r")):
        return
    *lines, last = (_LAST_DECIMALS.search(line[-40:]) for line in content.rsplit("\n", 41)[-41:])
    decimals = [match[1] for match in lines if match]
    fixed = len(decimals) > 30 and len(set(map(len, decimals))) == 1
    if fixed and any(digits.endswith("0") for digits in decimals):
        stops = len(last[1]) < len(decimals[0]) if last else content[-1].isdigit()
        if stops:
            raise ValueError("it stops in the middle of its last number, so it is cut short")


def _read_pairs(path: Path, table: Delimited) -> Spectra | None:
    """The usual small file, quickly: a heading or none, then a position and a value a line."""
    first, _, rest = table.content.partition("\n")
    headings = next(Delimited(first, table.separator).rows(), [])
    if len(headings) != 2 or table.separator == " ":
        return None
    if _NUMBER.fullmatch(headings[0]):
        headings, rest = ["", ""], table.content
    elif not AXIS_HEADING.search(folded(headings[0])):
        return None
    try:
        pairs = np.loadtxt(
            rest.splitlines() or ["?"], delimiter=table.separator, comments=None, ndmin=2
        )
    except ValueError:
        return None
    if pairs.shape[1] != 2 or len(pairs) < 8 or (np.diff(pairs[:, 0]) <= 0).any():
        return None
    if not NEAREST < pairs[0, 0] < pairs[-1, 0] < FARTHEST:
        return None
    x_label, y_label = headings
    return assemble(path, pairs[:, 0], pairs[:, 1], x_label=x_label, y_label=y_label)


def read(path: Path) -> Spectra:
    if path.stat().st_size > LARGE_BYTES:
        from spectraline_data.formats.large_csv import read_large

        if (spectra := read_large(path)) is not None:
            return spectra
    table = split(path.read_bytes())
    check_ending(table.content)
    if (spectra := _read_pairs(path, table)) is not None:
        return spectra
    spectra = read_table(path, table.rows(), table.usual_mark)
    *_, before, last = ("", *table.content.rsplit("\n", 2))
    found, usual = last.count(table.separator), before.count(table.separator)
    if table.separator != " " and 0 < found < len(spectra.axis) <= usual and found < usual - 1:
        raise ValueError("it stops in the middle of its last row, so it is cut short")
    return spectra
