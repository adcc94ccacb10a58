"""Multiplicative scatter correction, plain or extended by a baseline of any shape."""

import numpy as np

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats

SMALLEST_SHARE = 1e-10
"""A spectrum of which less than this is the reference cannot be corrected, and gives zeros."""


def build(solver: Floats, baselines: Floats) -> Function:
    """(x − a·baselines) / b, where (b, a) = x·solver is the least-squares fit.

    `baselines` has shape (k, n_bands), and `solver` (n_bands, 1 + k).
    """
    if baselines.ndim != 2 or solver.shape != (baselines.shape[1], len(baselines) + 1):
        raise ValueError("The scatter correction's solver does not match its baselines.")
    floor = SMALLEST_SHARE**2 * float(solver[:, 0] @ solver[:, 0])

    def correct(X: Floats) -> Floats:
        fit = X @ solver
        scale = fit[:, 0]
        scale[scale * scale <= floor * np.vecdot(X, X)] = np.inf
        corrected: Floats = X - np.dot(fit[:, 1:], baselines)
        corrected *= 1 / scale[:, None]
        return corrected

    return correct
