"""PLS candidates: on every band, and on bands that successive fits narrow down.

Each round weights a band by the size of the coefficients around it in the round before, as in
iterative predictor weighting (Forina, Casolino and Pizarro Millan 1999, J. Chemometrics 13, 165).
Every fold finds its own weights, so the rows that score a selection had no part in making it.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.ndimage import uniform_filter1d

from spectraline_models.auto.candidates import Candidate, Solution, Tests
from spectraline_models.learn.pls_kernel import fit_folds
from spectraline_schemas.spectra import Floats

MAX_COMPONENTS = 20
ROUNDS = 6
SHARPENING = 0.75
"""Weights are the local mean of b², to this power: ½ leads to a lasso, and 1 to fewer bands."""


def pls_candidates(
    Z: Floats, Y: Floats, tests: Tests, neighbourhoods: list[int]
) -> Iterator[Candidate]:
    """Plain PLS and then, for each width of neighbourhood, every second round of reweighting."""
    plain, start = _cross_validate(Z, Y, tests, None)
    yield plain
    for width in neighbourhoods:
        squares = start
        for round_ in range(1, ROUNDS + 1):
            weights = uniform_filter1d(squares, width, axis=1).clip(min=0) ** SHARPENING
            weights /= weights.max(axis=1, keepdims=True).clip(min=1e-300)
            candidate, squares = _cross_validate(Z, Y, tests, weights)
            if round_ % 2 == 0:
                name = f"band selection (width {width}, round {round_}) → {candidate.name}"
                yield candidate._replace(name=name)


def _cross_validate(
    Z: Floats, Y: Floats, tests: Tests, band_weights: Floats | None
) -> tuple[Candidate, Floats]:
    """PLS with the best number of components, and each fold's squared coefficients."""
    # One more fold trains on every row, and carries the weights that the final model will use.
    training = np.vstack([tests.training, np.ones(len(Z), dtype=bool)])
    most = max(1, min(MAX_COMPONENTS, Z.shape[1], int(0.7 * len(Z))))
    fit = fit_folds(Z, Y, training, most, band_weights)
    folds = tests.folds
    steps = fit.scores[folds, :, np.arange(len(Z))][..., None] * fit.y_loadings[folds]
    residuals = (Y - fit.y_means[folds])[:, :, None] - steps.cumsum(axis=2)
    count = int(np.square(residuals).sum(axis=(0, 1, 3)).argmin()) + 1
    coefficients = fit.y_loadings[:, :count].mT @ fit.rotations[:, :count]
    final = None if band_weights is None else band_weights[-1]
    solve = partial(_solve, count=count, band_weights=final)
    name = f"PLS, {count} component{'s' * (count > 1)}"
    candidate = Candidate(name, residuals[:, :, count - 1].copy(), solve, final)
    return candidate, np.square(coefficients).sum(axis=1)


def _solve(Z: Floats, Y: Floats, count: int, band_weights: Floats | None) -> Solution:
    weights = None if band_weights is None else band_weights[None]
    fit = fit_folds(Z, Y, np.ones((1, len(Z)), dtype=bool), count, weights)
    return Solution(fit.coefficients()[0].T, fit.y_means[0])
