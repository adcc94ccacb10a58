"""The quick way through rows that have a number in every band's cell.

Arrow's CSV reader works column by column, which for thousands of columns takes over twice as long
as converting the cells where they lie.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from spectraline_data.formats.table import Header
from spectraline_schemas.spectra import Floats

PIECE_BYTES = 1 << 20
"""About what the processor's cache holds."""
_LABEL = re.compile(rb'"[^"\r]*"|[^"\r]*')


def parse_plain(
    file: BinaryIO, span: range, header: Header, separator: str
) -> tuple[list[Floats], list[bytes]]:
    """Blocks of band values, and the other cells. ValueError if the rows are not that plain."""
    blocks, labels, width = list[Floats](), [], len(header.cells)
    places, others = header.bands.places, header.label_places
    columns = slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places
    for part in whole_lines(file, span, PIECE_BYTES):
        file.seek(part.start)
        if not (piece := file.read(len(part))).endswith(b"\n"):
            piece += b"\n"
        text = np.frombuffer(piece, np.uint8)
        ends = np.flatnonzero((text == ord(separator)) | (text == ord("\n"))).reshape(-1, width)
        breaks = text[ends] == ord("\n")
        if breaks[:, :-1].any() or not breaks[:, -1].all():
            raise ValueError("the rows differ in length")
        # Cells alternate with what lies between them, which is marked as null and so is skipped.
        offsets = np.zeros(2 * ends.size + 1, np.int32)
        offsets[1::2], offsets[2::2] = ends.ravel(), ends.ravel() + 1
        bounds = offsets[:-1].reshape(-1, width, 2)
        bounds[:, -1, 1] -= text[ends[:, -1] - 1] == ord("\r")
        is_band = np.zeros(bounds.shape, bool)
        is_band[:, columns, 0] = True
        if header.mark == ",":  # Commas become points, and points commas, which are refused.
            text = text ^ (text | 2 == ord(".")) * np.uint8(2)
        buffers = map(pa.py_buffer, (np.packbits(is_band, bitorder="little"), offsets, text))
        numbers = pa.Array.from_buffers(pa.string(), is_band.size, [*buffers]).cast(pa.float64())
        values = np.frombuffer(numbers.buffers()[1], count=is_band.size).reshape(bounds.shape)
        blocks.append(values[:, columns, 0].copy())
        labels += [piece[a:b] for a, b in bounds[:, others].reshape(-1, 2).tolist()]
    if not all(map(_LABEL.fullmatch, labels)):
        raise ValueError("a cell has a quotation mark of its own")
    return blocks, [label.strip(b'"') for label in labels]


def whole_lines(file: BinaryIO, span: range, step: int) -> Iterator[range]:
    """A span in parts of about `step` bytes, each of which ends with a line."""
    start = span.start
    while start < span.stop:
        file.seek(start + step)
        end = min(span.stop, start + step + len(file.readline()))
        yield range(start, end)
        start = end
