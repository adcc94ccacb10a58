"""Keep some bands."""

import numpy as np
from numpy.typing import NDArray

from spectraline_models.runtime.operations import Function


def build(indices: NDArray[np.intp]) -> Function:
    return lambda X: X.take(indices, axis=1)
