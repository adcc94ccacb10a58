"""Multiplicative scatter correction, plain or extended by a baseline of any shape."""

import numpy as np

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats

SMALLEST_SCALE = 1e-9
"""A spectrum with less of the reference in it than this cannot be corrected, and gives zeros."""


def build(solver: Floats, baselines: Floats) -> Function:
    """(x − a·baselines) / b, where (b, a) = x·solver is the least-squares fit.

    `baselines` has shape (k, n_bands), and `solver` (n_bands, 1 + k).
    """
    if baselines.ndim != 2 or solver.shape != (baselines.shape[1], len(baselines) + 1):
        raise ValueError("The scatter correction's solver does not match its baselines.")

    def correct(X: Floats) -> Floats:
        fit = X @ solver
        scale = fit[:, :1]
        corrected: Floats = X - np.dot(fit[:, 1:], baselines)
        corrected /= np.where(np.abs(scale) < SMALLEST_SCALE, np.inf, scale)
        return corrected

    return correct
