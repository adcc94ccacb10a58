"""Galactic SPC, in the new format of either byte order and in the old one."""

import math
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spectraline_data.formats.assemble import assemble, check_bands
from spectraline_schemas.spectra import Floats, Spectra

SHORT_VALUES, SEVERAL, OWN_LABELS, OWN_AXES, LISTED_AXIS = 0x01, 0x04, 0x20, 0x40, 0x80
BIG_ENDIAN, OLD = 0x4C, 0x4D
FLOATS = -128
"""The exponent that marks values as float32, not fixed-point."""
SUBHEADER_BYTES, LOG_HEADER_BYTES = 32, 20
LABELS = slice(218, 248)

X_LABELS = {0: "", 1: "cm-1", 2: "um", 3: "nm", 13: "cm-1"}
Y_LABELS = {
    2: "absorbance",
    3: "kubelka-munk",
    4: "counts",
    10: "absorbance",
    128: "transmittance",
    129: "reflectance",
}


@dataclass
class _Cursor:
    data: bytes
    order: str
    offset: int

    def take(self, dtype: str, count: int) -> np.ndarray:
        start, self.offset = self.offset, self.offset + count * np.dtype(dtype).itemsize
        if self.offset > len(self.data):
            raise EOFError
        return np.frombuffer(self.data, self.order + dtype, count, start)


def read(path: Path) -> Spectra | dict[str, Spectra]:
    data = path.read_bytes()
    flags, version = data[:2]
    order = ">" if version == BIG_ENDIAN else "<"
    if version == OLD:
        exponent, points, first, last, x_type, y_type = struct.unpack_from("<2xh3f2B", data)
        points, log, cursor = check_bands(int(points)), 0, _Cursor(data, order, 224)
        size = SUBHEADER_BYTES + points * (2 if flags & SHORT_VALUES else 4)
        count = math.ceil((len(data) - cursor.offset) / size)
    else:
        fields = struct.unpack_from(order + "3xbI2dI2B218xI", data)
        exponent, points, first, last, count, x_type, y_type, log = fields
        cursor = _Cursor(data, order, 512)
    if x_type not in X_LABELS:
        raise ValueError(f"its axis is of type {x_type}; only wavelengths and wavenumbers are read")
    if not flags & OWN_AXES:
        listed = flags & LISTED_AXIS
        points = check_bands(points)
        axis = cursor.take("f4", points) if listed else np.linspace(first, last, points)

    axes, rows = [], []
    for _ in range(count if flags & SEVERAL else 1):
        subheader = cursor.take("u1", SUBHEADER_BYTES)
        own_exponent, own_points = struct.unpack_from(order + "xb14xI", subheader.tobytes())
        if flags & OWN_AXES:
            axis = cursor.take("f4", check_bands(own_points))
        scale = own_exponent if flags & SEVERAL and exponent != FLOATS else exponent
        axes.append(axis)
        rows.append(_values(cursor, len(axis), scale, bool(flags & SHORT_VALUES), version == OLD))
    if log + LOG_HEADER_BYTES > len(data):  # The length that a log states is not to be trusted.
        raise EOFError
    x_label, y_label = X_LABELS[x_type], Y_LABELS.get(y_type, "")
    if flags & OWN_LABELS and version != OLD:
        own_x, own_y, *_ = f"{data[LABELS].decode('latin-1')}\0".split("\0")
        x_label, y_label = x_label or own_x, y_label or own_y

    def spectra(axis: Floats, values: list[Floats]) -> Spectra:
        return assemble(path, axis, values, x_label=x_label, y_label=y_label)

    if not rows:
        raise ValueError("it holds no spectra")
    if all(np.array_equal(axis, axes[0]) for axis in axes[1:]):
        return spectra(axes[0], rows)
    return {str(n + 1): spectra(axes[n], [row]) for n, row in enumerate(rows)}


def _values(cursor: _Cursor, count: int, exponent: int, short: bool, old: bool) -> Floats:
    """Fixed-point values are fractions of 2 ** exponent."""
    if exponent == FLOATS:
        return cursor.take("f4", count)
    whole = cursor.take("i2" if short else "i4", count)
    if old and not short:  # The high half of each value comes first.
        whole = whole.view("<u2").reshape(count, 2)[:, ::-1].copy().view("<i4").ravel()
    values: Floats = np.ldexp(whole.astype(float), exponent - 8 * whole.itemsize)
    return values
