"""The quick way through rows that have a number in every band's cell.

Arrow's CSV reader works column by column, which for thousands of columns takes over twice as long
as converting the cells where they lie.
"""

import re

import numpy as np
import pyarrow as pa

from spectraline_data.formats.table import Header
from spectraline_schemas.spectra import Floats

_LABEL = re.compile(rb'"[^"\r]*"|[^"\r]*')


def parse_plain(piece: bytes, header: Header, separator: str) -> tuple[Floats, list[bytes]]:
    """The band values of whole lines, and their other cells. ValueError if they are not plain."""
    text, width = np.frombuffer(piece, np.uint8), len(header.cells)
    breaks = text == ord("\n")
    ends = np.flatnonzero((text == ord(separator)) | breaks).reshape(-1, width)
    if np.count_nonzero(breaks) != len(ends) or not breaks[ends[:, -1]].all():
        raise ValueError("the rows differ in length")
    # Cells alternate with what lies between them, which is marked as null and so is skipped.
    offsets = np.zeros(2 * ends.size + 1, np.int32)
    offsets[1::2], offsets[2::2] = ends.ravel(), ends.ravel() + 1
    bounds = offsets[:-1].reshape(-1, width, 2)
    bounds[:, -1, 1] -= text[ends[:, -1] - 1] == ord("\r")
    row = np.zeros((width, 2), bool)
    row[header.band_columns, 0] = True
    is_band = np.tile(row, (len(ends), 1))
    if header.mark == ",":  # Commas become points, and points commas, which are refused.
        text = text ^ (text | 2 == ord(".")) * np.uint8(2)
    buffers = map(pa.py_buffer, (np.packbits(is_band, bitorder="little"), offsets, text))
    numbers = pa.Array.from_buffers(pa.string(), is_band.size, [*buffers]).cast(pa.float64())
    values = np.frombuffer(numbers.buffers()[1], count=is_band.size).reshape(bounds.shape)
    labels = [piece[a:b] for a, b in bounds[:, header.label_places].reshape(-1, 2).tolist()]
    return values[:, header.band_columns, 0], labels


def unquoted(cells: list[bytes]) -> list[bytes]:
    if not all(map(_LABEL.fullmatch, cells)):
        raise ValueError("a cell has a quotation mark of its own")
    return [cell.strip(b'"') for cell in cells]
