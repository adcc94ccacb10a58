"""The last step of every reader: from what a file holds to `Spectra`.

A reader raises ValueError with the reason why a file is damaged; the caller adds its name.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectraline_data.formats.axes import ascending, in_known_unit, likely_unit
from spectraline_schemas.limits import MAX_BANDS
from spectraline_schemas.spectra import Floats, Quantity, Spectra

MAX_VALUES = 1 << 30
"""Values in one file that is compressed, and so could claim any number."""

_QUANTITIES: dict[str, Quantity] = {
    r"kubelka": "kubelka_munk",
    r"absorb|\babs\b|log ?\(?1 ?/ ?[rt]": "absorbance",
    r"transmi|% ?t\b": "transmittance",
    r"reflect|% ?r\b": "reflectance",
    r"irrad": "irradiance",
    r"counts|scope": "counts",
}
_IN_PERCENT: dict[Quantity, Quantity] = {
    "reflectance": "reflectance_percent",
    "transmittance": "transmittance_percent",
}


def assemble(
    path: Path,
    axis: ArrayLike,
    values: ArrayLike,
    *,
    x_label: str = "",
    y_label: str = "",
    ids: Sequence[str] | None = None,
    columns: Mapping[str, NDArray[Any]] | None = None,
    **metadata: Any,
) -> Spectra:
    """Check and order a file's spectra. The labels are its words for the unit and quantity."""
    rows = np.atleast_2d(values)
    positions, unit = in_known_unit(np.asarray(axis, float), x_label)
    if not rows.size:
        raise ValueError("it holds no spectra")
    if rows.shape[1:] != positions.shape:
        raise ValueError(f"it has {rows.shape[1]:,} values for {positions.size:,} bands")
    check_bands(len(positions))
    positions, rows = ascending(positions, rows)
    rows = np.require(rows, np.result_type(rows.dtype, np.float32), ["C", "W"])
    if unit is None:
        unit, metadata["unit_assumed"] = likely_unit(positions), True
    if ids is None:
        name = sample_name(path)
        ids = [name] if len(rows) == 1 else [f"{name}_{n + 1}" for n in range(len(rows))]
    quantity = _quantity(y_label, rows)
    return Spectra(positions.copy(), rows, ids, unit, quantity, columns or {}, metadata, str(path))


def check_bands(count: int) -> int:
    """A header's count of bands, if it is safe to allocate."""
    if not 1 <= count <= MAX_BANDS:
        raise ValueError(f"it claims {count:,} bands, and 1 to {MAX_BANDS:,} are allowed")
    return count


def sample_name(path: Path) -> str:
    """A file's name without its extension, unless that numbers a scan, as in `apple.0`."""
    return path.name if path.suffix[1:].isdigit() else path.stem


def percent_of_white(sample: Floats, dark: Floats, white: Floats) -> Floats:
    """100 (sample - dark) / (white - dark), and 0 where white equals dark, as vendors have it."""
    span = white.astype(float) - dark
    percent: Floats = np.zeros_like(span)
    np.divide(100 * (sample - dark), span, out=percent, where=span != 0)
    return percent


def named_quantity(label: str) -> Quantity | None:
    named = (name for words, name in _QUANTITIES.items() if re.search(words, label.lower()))
    return next(named, None)


def _quantity(label: str, values: Floats) -> Quantity | None:
    quantity = named_quantity(label)
    # Files say "transmittance" for fractions and percentages alike.
    if quantity in _IN_PERCENT and ("%" in label or np.mean(values[:100] > 2) > 0.5):
        return _IN_PERCENT[quantity]
    return quantity
