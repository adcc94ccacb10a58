"""Outlier gates: is a new spectrum like those that the model learnt from?

They watch the spectrum as measured, before a pretreatment can hide a fault or a selector drop it.
T² is its distance from the centre within the principal components, and Q what those leave over.
Limits come from held-out spectra: those that shaped the components always look too ordinary.
"""

import numpy as np
from scipy import stats

from spectraline_models.learn.components import principal_components
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.operations.gate import plateau
from spectraline_models.validate.folds import Indices, group_codes
from spectraline_schemas.spectra import Floats

ALPHA = 0.001
MARGIN = 2.0
"""Tomorrow's spectra vary more than those of one calibration campaign."""
FLOOR = 1e-3
"""A residual below this share of the spectra's spread is never a fault."""
GROSS = 25
"""A row this many times beyond the 90th percentile is a fault, and must not widen the limits."""
MAX_COMPONENTS = 20
MAX_ROWS = 2000
N_FOLDS = 5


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
    """The gate for spectra like X. Rows of one group are held out together."""
    rows = np.sort(np.random.default_rng(0).permutation(len(X))[:MAX_ROWS])
    X, codes = X[rows].astype(np.float64), group_codes(groups, len(X))[rows]
    t2, q = _held_out(X, codes)
    sound = np.ones(len(X), dtype=bool)
    for statistic, least in ((t2[:, -1], 1), (q[:, -1], _floor(X)), (q[:, 0], _floor(X))):
        sound &= statistic <= GROSS * max(np.quantile(statistic, 0.9, method="lower"), least)
    if not sound.all():
        X, codes = X[sound], codes[sound]
        t2, q = _held_out(X, codes)

    # Components that explain only noise would cost time on the line, and blunt T².
    left, floor = q.mean(axis=0), _floor(X)
    count = int(np.argmax(left <= max(1.2 * left[-1], floor / 20))) + 1
    t2, q = t2[:, count - 1], q[:, count - 1]
    mean = X.mean(axis=0)
    loadings, variances = _components(X - mean, count)
    limits = [
        MARGIN * max(t2_limit(len(X), count), _high(t2)),
        max(MARGIN * max(q_limit(float(q.mean()), float(q.var())), _high(q)), floor),
        max(MARGIN * _high(plateau(X)), 0.04 * X.shape[1], 3),
    ]
    arrays = {"mean": mean, "loadings": loadings, "variances": variances}
    return Operation("gate", arrays | {"limits": np.array(limits), "probes": _probes(X, mean)})


def variation(X: Floats) -> Floats:
    """V (A, n_bands) such that VᵀV is nearly the spectra's covariance. Transfer needs it."""
    X = X[:: len(X) // MAX_ROWS + 1].astype(np.float64)
    loadings, variances = _components(X - X.mean(axis=0), min(2 * MAX_COMPONENTS, len(X) - 1))
    scaled: Floats = (loadings * np.sqrt(variances)).T
    return scaled


def _high(values: Floats) -> float:
    return float(np.quantile(values, 0.99))


def _probes(X: Floats, mean: Floats) -> Floats:
    """Directions in which 1 is too far: a level too high, one too low, and too little contrast."""
    levels = X.mean(axis=1) - mean.mean()
    spread = stats.t.isf(ALPHA / 20, len(X) - 1) * levels.std() + np.sqrt(_floor(X))
    highest, lowest = max(spread, 1.25 * levels.max()), min(-spread, 1.25 * levels.min())
    # Contrast is b in x ≈ a + b·mean: 1 for the mean spectrum, and 0 for a flat one.
    shape = mean - mean.mean()
    contrast = shape / (shape @ shape or np.inf)
    least = np.min(X @ contrast) / 3
    even = np.full(len(mean), 1 / len(mean))
    return np.column_stack([even / highest, even / lowest, contrast / (least - 1) * (least > 0)])


def _floor(X: Floats) -> float:
    """The least limit on Q: what rounding, or interpolating from another grid, can leave."""
    spread = X.shape[1] * (np.median(X.var(axis=1)) or X.var())
    interpolation = np.sum((np.diff(X.mean(axis=0), 2) / 4) ** 2)
    return float(np.clip(interpolation, FLOOR**2 * spread, (10 * FLOOR) ** 2 * spread)) or 1e-30


def _components(centred: Floats, count: int) -> tuple[Floats, Floats]:
    loadings, variances = principal_components(centred, count)
    return loadings, variances + (1e-12 * variances[0] or 1e-30)


def _held_out(X: Floats, codes: Indices) -> tuple[Floats, Floats]:
    """Each row's T² and Q with 1, 2, … components that were found without its fold."""
    folds = (group_codes(codes, len(X)) if np.ptp(codes) else np.arange(len(X))) % N_FOLDS
    fewest = len(X) - int(np.bincount(folds).max())
    count = max(1, min(MAX_COMPONENTS, fewest // 4, X.shape[1] // 2))
    t2, q = np.empty((2, len(X), count))
    for fold in np.unique(folds):
        held = folds == fold
        centred = X - X[~held].mean(axis=0)
        loadings, variances = _components(centred[~held], count)
        squares = (centred[held] @ loadings) ** 2
        t2[held] = np.cumsum(squares / variances, axis=1)
        q[held] = np.vecdot(centred[held], centred[held])[:, None] - squares.cumsum(axis=1)
    return t2, q.clip(min=0)
