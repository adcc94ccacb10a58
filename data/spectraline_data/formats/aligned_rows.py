"""Numbers that are all written to one pattern, such as 0.123456, as instruments often do.

Signs apart, nothing then has to be searched for, and a number is its digits times their places.
"""

import re
from io import BytesIO

import numpy as np

from spectraline_data.formats.table import Header
from spectraline_schemas.spectra import Floats

MAX_DIGITS, MAX_FLOAT32_DIGITS = 15, 7
"""Whole numbers of so many digits are exact, and one division then rounds as `float` does."""
FEWEST_BANDS = 64
"""Cutting the labels off shorter rows costs more than is saved."""


def parse_aligned(
    piece: bytes, header: Header, separator: str
) -> tuple[Floats, list[bytes]] | None:
    """The band values of whole lines and their other cells, or None if any is out of step."""
    columns, n_bands = header.band_columns, len(header.bands.places)
    if not isinstance(columns, slice) or n_bands < FEWEST_BANDS:
        return None
    between, before, after = separator.encode(), columns.start, len(header.cells) - columns.stop
    rows, labels = list[bytes](), list[bytes]()
    for line in BytesIO(piece):
        *left, rest = line.rstrip(b"\r\n").split(between, before)
        numbers, *right = rest.rsplit(between, after)
        if len(left) + len(right) != before + after:
            return None
        rows.append(numbers)
        labels += left + right
    values = _numbers(b"\n".join([*rows, b""]), n_bands, between, (header.mark or ".").encode())
    return None if values is None else (values, labels)


def _numbers(lines: bytes, n_bands: int, between: bytes, mark: bytes) -> Floats | None:
    if not (first := re.match(rb"-?(\d+(?:%b(\d+))?)" % re.escape(mark), lines)):
        return None
    pattern = re.sub(rb"\d", b"0", first[1])
    n_digits, width = pattern.count(b"0"), len(pattern) + 1
    lowest = np.frombuffer(between.join([pattern] * n_bands) + b"\n", np.uint8)

    text, signs = np.frombuffer(lines, np.uint8), np.empty(0, np.intp)
    if b"-" in lines:
        is_sign = text == ord("-")
        text, signs = text[~is_sign], np.flatnonzero(is_sign)
        signs -= np.arange(len(signs))
    negative = signs // width
    are_signs_first = (negative * width == signs).all() and np.diff(signs).all()
    if n_digits > MAX_DIGITS or len(text) % len(lowest) or not are_signs_first:
        return None
    digits = text.reshape(-1, len(lowest)) - lowest  # A lower character wraps round to a high one.
    if (digits.max(axis=0) > 9 * (lowest == ord("0"))).any():
        return None

    kind = "f4" if n_digits <= MAX_FLOAT32_DIGITS else "f8"
    places = np.array([10 ** pattern[at + 1 :].count(b"0") for at in range(width)], kind)
    whole = digits.reshape(-1, n_bands, width).astype(kind) @ places
    values: Floats = np.divide(whole, 10 ** len(first[2] or b""), dtype=np.float64)
    values.ravel()[negative] *= -1
    return values
