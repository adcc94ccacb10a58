"""One-against-one voting: the share of its contests that each class wins."""

from math import isqrt

import numpy as np
from numpy.typing import NDArray

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats


def build(pairs: NDArray[np.intp]) -> Function:
    """A positive input i is a win for class `pairs[i, 0]`, and any other for `pairs[i, 1]`."""
    n_classes = isqrt(2 * len(pairs)) + 1
    if n_classes < 2 or not np.array_equal(pairs.T, np.triu_indices(n_classes, 1)):
        raise ValueError("A vote needs every pair of classes once, in order.")
    first, second = np.eye(n_classes)[pairs.T]
    swing, start = first - second, second.sum(axis=0, keepdims=True)
    zero, n_contests = np.array(0.0), np.array(n_classes - 1.0)  # Quicker than Python's floats.

    def vote(X: Floats) -> Floats:
        # Whole votes are added first, so that classes with as many tie exactly.
        shares: Floats = (np.heaviside(X, zero).dot(swing) + start) / n_contests
        return shares

    return vote
