"""Linear interpolation between neighbouring bands."""

import numpy as np
from numpy.typing import NDArray

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats


def build(below: NDArray[np.intp], weight: Floats) -> Function:
    """For each output, the band `below` it and the `weight` of the band after that one."""
    if below.ndim != 1 or below.shape != weight.shape or below.min(initial=0) < 0:
        raise ValueError("Interpolation needs a band, counted from 0, for each weight.")
    above = below + (weight != 0)
    return lambda X: X.take(below, axis=1) * (1 - weight) + X.take(above, axis=1) * weight
