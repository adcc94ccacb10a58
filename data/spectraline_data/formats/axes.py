"""Band positions, as files state them."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_schemas.spectra import AxisUnit, Floats

_WAVENUMBERS = re.compile(r"cm\W{0,3}(-1|⁻¹)|1/cm|cm[._]1|wave ?number|wellenzahl", re.IGNORECASE)
_MICROMETRES = re.compile(r"micro(n|met)|(?<![a-z])[uµμ]m(?![a-z])", re.IGNORECASE)
_NANOMETRES = re.compile(r"nanomet|(?<![a-z])nm(?![a-z])", re.IGNORECASE)


def in_known_unit(axis: Floats, label: str) -> tuple[Floats, AxisUnit | None]:
    """The axis in nm or cm-1, with the unit that `label` names, if it names one."""
    if _WAVENUMBERS.search(label):
        return axis, "cm-1"
    if _MICROMETRES.search(label):
        return np.round(axis * 1000, 9), "nm"
    return axis, "nm" if _NANOMETRES.search(label) else None


def ascending(axis: Floats, values: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
    """Bands in ascending order, which is the last dimension of `values`."""
    if not np.isfinite(axis).all():
        raise ValueError("a band's position is not a number")
    steps = np.diff(axis)
    if (steps > 0).all():
        return axis, values
    if (steps < 0).all():
        return axis[::-1], values[..., ::-1]
    order = np.argsort(axis)
    if (twice := np.flatnonzero(np.diff(axis[order]) == 0)).size:
        raise ValueError(f"the band at {axis[order][twice[0]]:g} appears twice")
    return axis[order], values[..., order]


def likely_unit(axis: Floats) -> AxisUnit:
    """The unit of an axis that names none.

    Instruments that work in nm stop short of 3,400. A Fourier-transform instrument spaces its
    bands by its helium-neon laser's 15,800 cm-1 over a power of two.
    """
    if axis[-1] > 3400:
        return "cm-1"
    steps = np.diff(axis)
    if len(steps) < 4 or np.ptp(steps) > 0.02 * steps.mean():
        return "nm"
    octaves = np.log2(15_800 / steps.mean())
    return "cm-1" if abs(octaves - round(octaves)) < 0.002 else "nm"
