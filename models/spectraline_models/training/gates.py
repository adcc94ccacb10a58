"""Outlier gates: is a new spectrum like those that the model learnt from?

They watch the spectrum as measured, before a pretreatment can hide a fault or a selector drop it.
T² is its distance from the centre within the principal components, and Q what those leave over.
"""

import numpy as np
from scipy import stats
from sklearn.utils.extmath import randomized_svd

from spectraline_models.runtime.operations import Operation
from spectraline_models.validate.folds import Indices, group_codes
from spectraline_schemas.spectra import Floats

ALPHA = 0.001
MAX_COMPONENTS = 12
MAX_ROWS = 3000
N_FOLDS = 5
MARGIN = 2.0
FLOOR = 1e-3


def t2_limit(n_rows: int, n_components: int, alpha: float = ALPHA) -> float:
    """A(n² − 1) / (n(n − A)) × F(1 − α; A, n − A), for a new spectrum."""
    n, a = n_rows, n_components
    return float(a * (n * n - 1) / (n * (n - a)) * stats.f.isf(alpha, a, n - a))


def q_limit(mean: float, variance: float, alpha: float = ALPHA) -> float:
    """(v / 2m) × χ²(1 − α; 2m²/v), from the mean and variance of cross-validated Q."""
    if not (mean > 0 and variance > 0):
        return mean
    return float(variance / (2 * mean) * stats.chi2.isf(alpha, 2 * mean**2 / variance))


def fit_gate(X: Floats, groups: Indices | None = None) -> Operation:
    codes = group_codes(groups, len(X))
    step = len(X) // MAX_ROWS + 1
    X, codes = X[::step].astype(np.float64), codes[::step]
    a = max(1, min(MAX_COMPONENTS, len(X) // 5, X.shape[1] // 2))

    def pca(X, limits):
        mean = X.mean(axis=0)
        _, s, V = randomized_svd(X - mean, a, random_state=0)
        return Operation(
            "gate",
            {
                "mean": mean,
                "loadings": np.ascontiguousarray(V.T),
                "variances": s**2 / (len(X) - 1) + 1e-12 * (s[0] ** 2 or 1),
                "limits": limits,
            },
        )

    held = np.empty((len(X), 2))
    for fold in np.unique(codes % N_FOLDS):
        out = codes % N_FOLDS == fold
        held[out] = pca(X[~out], np.ones(2)).build()(X[out])
    limits = np.array([t2_limit(len(X), a), q_limit(held[:, 1].mean(), held[:, 1].var())])
    limits = MARGIN * np.maximum(limits, np.quantile(held, 0.99, axis=0))
    limits[1] = max(limits[1], FLOOR**2 * X.shape[1] * X.var(), 1e-30)
    return pca(X, limits)
