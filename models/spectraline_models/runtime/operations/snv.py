"""Standard normal variate: (x − mean x) / sd x for each spectrum. A flat one gives zeros."""

import numpy as np

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats

ROUNDING = 1e-14
"""Variation below this share of a spectrum's level is rounding error."""


def build() -> Function:
    return snv


def snv(X: Floats) -> Floats:
    X = np.asarray(X, dtype=np.float64)
    n_bands = X.shape[1]
    if len(X) == 1:
        # The line's usual case, where Python's scalars cost a fraction of NumPy's.
        level = float(np.add.reduce(X[0])) / n_bands
        centred = X - level
        spread = (float(centred[0].dot(centred[0])) / max(n_bands - 1, 1)) ** 0.5
        centred *= 0.0 if spread <= ROUNDING * abs(level) else 1 / spread
        return centred
    mean = np.add.reduce(X, axis=1) / n_bands
    centred = X - mean[:, None]
    sd = np.sqrt(np.vecdot(centred, centred) / max(n_bands - 1, 1))
    sd[sd <= ROUNDING * np.abs(mean)] = np.inf
    centred *= (1 / sd)[:, None]
    return centred
