"""Text with cells between commas, semicolons, tabs or spaces."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

from spectraline_data.formats.cells import DecimalMark
from spectraline_data.formats.table import read_table
from spectraline_schemas.spectra import Spectra

LARGE_BYTES = 4 << 20
"""The size from which Arrow's speed repays the time to import it."""

_NUMBER = re.compile(r"\s*[+-]?(\d[\d.,]*|\.\d+)([eE][+-]?\d+)?\s*")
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
        if self.separator == " ":
            content = re.sub(r"(?m)^ +| +$", "", self.content)
            return csv.reader(io.StringIO(content), delimiter=" ", skipinitialspace=True)
        lines = (line[0] for line in re.finditer(r".*\n|.+", self.content))
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=False)


def decode(data: bytes) -> str:
    """Text as editors and spreadsheets save it."""
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(data, cp_isolation=encodings, threshold=9, preemptive_behaviour=False).best()
    if match is None:
        raise ValueError("it is not UTF-8 text; if it is a table, save it again as CSV UTF-8")
    return str(match)


def split(data: bytes) -> Delimited:
    """Decode a table, and find the separator that yields most numbers."""
    content = decode(data).replace("\r\n", "\n").replace("\r", "\n")
    lines = [line for line in content[: 1 << 19].split("\n") if any(map(str.isalnum, line))]
    sample = [line[:400] for line in lines[:: -1 - len(lines) // 8]] or [""]

    def merit(separator: str) -> tuple[bool, int]:
        rows = [next(Delimited(line, separator).rows(), []) for line in sample]
        width = median_low(map(len, rows))
        numbers = median_low(sum(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in rows)
        return width > 1 and (separator != " " or numbers >= max(2, width - 2)), numbers

    present = [separator for separator in "\t;| ," if any(separator in line for line in sample)]
    return Delimited(content, max(present, key=merit) if len(present) > 1 else (*present, ",")[0])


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


def read(path: Path) -> Spectra:
    if path.stat().st_size > LARGE_BYTES:
        from spectraline_data.formats.large_csv import read_large

        if (spectra := read_large(path)) is not None:
            return spectra
    table = split(path.read_bytes())
    spectra = read_table(path, table.rows(), table.usual_mark)
    check_ending(table.content)
    *_, before, last = ("", *table.content.rsplit("\n", 2))
    if 0 < last.count(table.separator) < before.count(table.separator) - 1 > len(spectra.axis) - 2:
        if len(spectra.axis) > last.count(table.separator) and table.separator != " ":
            raise ValueError("it stops in the middle of its last row, so it is cut short")
    return spectra
