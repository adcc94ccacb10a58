"""PLS-DA's class scores: 1 − |ŷ − 1|, so that the indicator predicted nearest to 1 wins."""

import numpy as np

from spectraline_models.runtime.operations import Function


def build() -> Function:
    return lambda X: 1 - np.abs(X - 1)
