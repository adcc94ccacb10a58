"""Standard normal variate: (x − mean x) / sd x for each spectrum. A flat one gives zeros."""

from functools import lru_cache
from math import sqrt

import numpy as np

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats

ROUNDING = 1e-12
"""Variation below this share of a spectrum's level is rounding error."""


def build() -> Function:
    return snv


def snv(X: Floats) -> Floats:
    n_bands = X.shape[1]
    freedom = n_bands - 1 or 1
    if len(X) == 1:
        # The line's usual case, where Python's scalars cost a fraction of NumPy's.
        row = X[0]
        level = float(row.dot(_ones(n_bands))) / n_bands
        deviations: Floats = np.subtract(row, level, dtype=np.float64)
        spread = sqrt(float(deviations.dot(deviations)) / freedom)
        deviations *= 0.0 if spread <= ROUNDING * abs(level) else 1 / spread
        return deviations[None]
    mean = X.dot(_ones(n_bands)) / n_bands
    centred: Floats = X - mean[:, None]
    sd = np.sqrt(np.vecdot(centred, centred) / freedom)
    sd[sd <= ROUNDING * np.abs(mean)] = np.inf
    centred *= (1 / sd)[:, None]
    return centred


_ones = lru_cache(maxsize=16)(np.ones)  # A dot product with ones starts quicker than a sum.
