"""Linear discriminant analysis on principal components, for classes that lie in a row.

Regression on 0/1 columns hides such classes, as grades of one property are, behind their
neighbours (Hastie, Tibshirani and Friedman 2009, section 4.2).
"""

from functools import partial

import numpy as np
from scipy.special import softmax

from spectraline_models.auto.candidates import Candidate, Solution, Tests
from spectraline_models.learn.components import principal_components
from spectraline_schemas.spectra import Floats

COUNTS = (4, 8, 12, 16, 24, 32)
SCORE_PER_LOG_ODDS = 0.1
"""About as for 0/1 columns, so that folds which choose differently can share one sharpness."""


def discriminant_candidate(Z: Floats, Y: Floats, tests: Tests) -> Candidate:
    """With the number of components that gives the best probabilities out of fold."""
    scores = Z @ principal_components(Z, max(COUNTS))[0]
    counts = sorted({min(count, scores.shape[1]) for count in COUNTS})
    chances = np.empty((len(counts), 2, *Y.shape))
    truth = _indicators(Y)
    for fold, (kept, rows) in enumerate(zip(tests.training, tests.held_out, strict=True)):
        for index, count in enumerate(counts):
            weights, offset = _log_odds(scores[kept, :count], truth[kept])
            log_odds = scores[rows, :count] @ weights + offset
            chances[index, int(fold >= tests.n_dealt), rows] = softmax(log_odds, axis=1)
    best = int(np.square(truth - chances).sum(axis=(1, 2, 3)).argmin())
    return Candidate(
        f"discriminant analysis ({counts[best]} scores)",
        (truth - chances[best]) * np.ptp(Y, axis=0).max(),
        partial(_solve, count=counts[best]),
    )


def wrong(Y: Floats, residuals: Floats) -> Floats:
    """1 where residuals (…, n_rows, n_classes) leave another class than the row's the highest."""
    unshifted = Y - Y.min(axis=0)
    mistakes: Floats = 1.0 * ((unshifted - residuals).argmax(-1) != unshifted.argmax(-1))
    return mistakes


def _indicators(Y: Floats) -> Floats:
    """The 0/1 columns that were standardised to give Y."""
    return 1.0 * (Y.min(axis=0) < Y)


def _log_odds(S: Floats, truth: Floats) -> tuple[Floats, Floats]:
    """Σ⁻¹μ, and log(size) − μ·Σ⁻¹μ/2, for each class's mean μ and their shared covariance Σ."""
    sizes = truth.sum(axis=0).clip(min=1e-100)
    means = truth.T @ S / sizes[:, None]
    within = S - truth @ means
    floor = np.diag(1e-4 * S.var(axis=0) + 1e-14)
    weights = np.linalg.solve(within.T @ within / len(S) + floor, means.T)
    return weights, np.log(sizes) - np.vecdot(means, weights.T) / 2


def _solve(Z: Floats, Y: Floats, count: int) -> Solution:
    loadings = principal_components(Z, max(COUNTS))[0][:, :count]
    weights, offset = _log_odds(Z @ loadings, _indicators(Y))
    unit = SCORE_PER_LOG_ODDS * np.ptp(Y, axis=0).max()
    return Solution(loadings @ weights * unit, offset * unit + Y.min(axis=0))
