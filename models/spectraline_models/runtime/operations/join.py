"""Put the columns of several arrays side by side."""

import numpy as np

from spectraline_models.runtime.operations import Function


def build() -> Function:
    return lambda *arrays: np.concatenate(arrays, axis=1)
