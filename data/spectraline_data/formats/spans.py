"""A span of a large table's lines, each part read by the quickest means that suits it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from spectraline_data.formats.aligned_rows import parse_aligned
from spectraline_data.formats.cells import GAPS
from spectraline_data.formats.delimited import Delimited, decode
from spectraline_data.formats.layout import Row
from spectraline_data.formats.plain_rows import parse_plain, unquoted
from spectraline_data.formats.table import Header, read_rows
from spectraline_schemas.spectra import Floats

PIECE_BYTES = 1 << 19
"""About what the processor's cache holds."""


@dataclass(frozen=True)
class Body:
    """The lines below a table's headings. What only the whole file can explain is a ValueError."""

    path: Path
    header: Header
    separator: str
    start: int
    first_line: int

    def count_lines(self, span: range) -> int:
        """Its last counts even without an ending."""
        count, last = 0, b""
        with self.path.open("rb", buffering=0) as file:
            file.seek(span.start)
            for start in span[::PIECE_BYTES]:
                count += _count_lines(last := file.read(min(PIECE_BYTES, span.stop - start)))
        return count + (not last.endswith(b"\n"))

    def parse(self, span: range, lines_above: int, out: Floats) -> tuple[list[Row], list[str]]:
        """Put the spectra at the top of `out`. Return their other cells, and any notes."""
        rows, notes, line = list[Row](), list[str](), self.first_line + lines_above
        undecoded, count, is_aligned, is_plain = list[bytes](), 0, True, True
        for piece in self._pieces(span):
            try:
                found = parse_aligned(piece, self.header, self.separator) if is_aligned else None
                is_aligned = found is not None
                values, cells = found or parse_plain(piece, self.header, self.separator)
                undecoded += unquoted(cells)
                line += len(values)
            except ValueError:
                if is_plain:
                    with suppress(ValueError):
                        return self._parse_with_gaps(span, out), []
                labels, listed, remarks = self._parse_odd(piece, line)
                rows += self._labels(undecoded, count - len(rows)) + labels
                values, undecoded, is_plain = np.reshape(listed, (-1, out.shape[1])), [], False
                line += _count_lines(piece)
                notes += remarks
            out[count : count + len(values)] = values
            count += len(values)
        return rows + self._labels(undecoded, count - len(rows)), notes

    def _parse_with_gaps(self, span: range, out: Floats) -> list[Row]:
        header, names = self.header, [str(place) for place in range(len(self.header.cells))]
        bands, others = header.bands.places.tolist(), header.label_places
        types = {names[place]: pa.float64() for place in bands}
        options = (
            csv.ReadOptions(column_names=names, use_threads=False, block_size=64 << 20),
            csv.ParseOptions(delimiter=self.separator),
            csv.ConvertOptions(
                column_types=types | {names[place]: pa.binary() for place in others},
                null_values=[spelling for gap in GAPS for spelling in (gap, gap.upper())],
                decimal_point=header.mark or ".",
            ),
        )
        with pa.memory_map(str(self.path)) as file:
            file.seek(span.start)
            table = csv.read_csv(pa.BufferReader(file.read_buffer(len(span))), *options)
        [batch] = table.select(bands).combine_chunks().to_batches()
        values = batch.to_tensor(null_to_nan=True).to_numpy()
        if np.isnan(values[np.isnan(values[:, 0])]).all(axis=1).any():
            raise ValueError("a row without values may be a failed scan, or no spectrum at all")
        out[: len(values)] = values
        rows = zip(*(table[place].to_pylist() for place in others), strict=True)
        return self._labels([cell for row in rows for cell in row], len(values))

    def _parse_odd(self, piece: bytes, line: int) -> tuple[list[Row], list[Floats], list[str]]:
        content = decode(piece).replace("\r\n", "\n")
        if "\r" in content or any(text.count('"') % 2 for text in content.split("\n")):
            raise ValueError("its lines are not its rows")
        numbered = enumerate(Delimited(content, self.separator).rows(), line)
        return read_rows(self.header, numbered, is_top=line == self.first_line)

    def _labels(self, cells: list[bytes], n_rows: int) -> list[Row]:
        texts = decode(b"\n".join(cells)).split("\n") if cells else []
        if len(texts) != len(cells) or any(cell.startswith(' "') for cell in texts):
            raise ValueError("a cell has a line break, or a space before its quotes")
        width = len(self.header.label_places)
        return [texts[row * width : (row + 1) * width] for row in range(n_rows)]

    def _pieces(self, span: range) -> Iterator[bytes]:
        """Whole lines, some at a time. Even the file's last has an ending."""
        with self.path.open("rb", buffering=1 << 16) as file:
            for part in whole_lines(file, span, PIECE_BYTES):
                file.seek(part.start)
                piece = file.read(len(part))
                yield piece if piece.endswith(b"\n") else piece + b"\n"


def _count_lines(piece: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n")))


def whole_lines(file: BinaryIO, span: range, step: int) -> Iterator[range]:
    """A span in parts of about `step` bytes, each of which ends with a line."""
    start = span.start
    while start < span.stop:
        file.seek(start + step)
        end = min(span.stop, start + step + len(file.readline()))
        yield range(start, end)
        start = end
