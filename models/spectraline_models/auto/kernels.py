"""Kernel candidates: ridge regression, alone or with a Gaussian kernel on principal components.

As Gaussian processes (Rasmussen and Williams 2006, chapter 5), they have the covariance

    k(z, z′) = c + z·z′ + exp(−γ‖s − s′‖²)/γ + λ·[z is z′]

The linear term extrapolates where the Gaussian would fall back to the mean. One eigendecomposition
gives the likelihood of every λ and, with H the covariance's inverse, the exact residuals of any
held-out fold f without refitting: (H_ff)⁻¹(HY)_f.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from spectraline_models.auto.candidates import Candidate, Curvature, Solution, Tests
from spectraline_models.learn.components import principal_components
from spectraline_schemas.spectra import Floats

INTERCEPT = 10.0
"""c, which is large beside the variance of a standardised target."""
NOISES = 10 ** np.arange(-9, 4, 1 / 3)
N_SCORES = 32
MAX_EXACT_ROWS = 2000
N_LANDMARKS = 1000
MAX_LINEAR_TERMS = 2500
"""With more rows than can be solved exactly, and more bands than this, components stand in."""
BLOCK_ROWS = 2048


class Shape(NamedTuple):
    """The settings of a Gaussian kernel."""

    n_scores: int
    whitening: float
    """Scores are divided by their standard deviation to this power."""
    gamma: float
    """For scores whose mean ‖s‖² is 1."""

    def scales(self, variances: Floats) -> Floats:
        variances = variances + 1e-10 * variances[0] + 1e-30
        scales = variances ** (-self.whitening / 2) * (np.arange(len(variances)) < self.n_scores)
        result: Floats = scales / np.sqrt(scales**2 @ variances)
        return result

    def covariance(self, A: Floats, B: Floats) -> Floats:
        squared = np.vecdot(A, A)[:, None] + np.vecdot(B, B) - 2 * A @ B.T
        result: Floats = np.exp(-self.gamma * squared) / self.gamma
        return result


def kernel_candidates(
    Z: Floats, Y: Floats, tests: Tests, shapes: Sequence[Shape]
) -> Iterator[Candidate]:
    """Ridge regression, and then each shape of Gaussian kernel added to it."""
    linear = Z @ Z.T + INTERCEPT
    if Z.shape[1] < len(Z) / 2:  # The same decomposition, in a fraction of the time.
        U, singular, _ = np.linalg.svd(np.column_stack([Z, np.full(len(Z), INTERCEPT**0.5)]))
        noise, residuals = _tune(np.pad(singular**2, (0, len(Z) - len(singular))), U, Y, tests)
    else:
        noise, residuals = _tune(*np.linalg.eigh(linear), Y, tests)
    yield Candidate("ridge regression", residuals, partial(_solve, noise=noise, shape=None))
    if shapes:
        loadings, variances = principal_components(Z, N_SCORES)
        scores = Z @ loadings
    for shape in shapes:
        S = scores * shape.scales(variances)
        noise, residuals = _tune(*np.linalg.eigh(linear + shape.covariance(S, S)), Y, tests)
        name = (
            f"Gaussian process ({min(shape.n_scores, len(variances))} scores, "
            f"whitening {shape.whitening:g}, γ {shape.gamma:g})"
        )
        yield Candidate(name, residuals, partial(_solve, noise=noise, shape=shape))


def _tune(eigenvalues: Floats, U: Floats, Y: Floats, tests: Tests) -> tuple[float, Floats]:
    """λ and its residuals: the likeliest λ, raised for as long as cross-validation gains by it.

    The likelihood alone trusts replicates too much, since they share their laboratory error.
    """
    rotated = U.T @ Y
    inverses = 1 / (eigenvalues.clip(min=0) + NOISES[:, None])
    fits = inverses @ np.vecdot(rotated, rotated) + 1e-300
    likeliest = int(np.argmin(len(Y) * np.log(fits) - np.log(inverses).sum(axis=1)))
    best: tuple[float, float, Floats] | None = None
    for index in range(likeliest, len(NOISES), 2):
        duals = U @ (rotated * inverses[index, :, None])
        root = U * np.sqrt(inverses[index])
        residuals = np.empty((2, *Y.shape))
        for fold, rows in enumerate(tests.held_out):
            part = root[rows]
            residuals[int(fold >= tests.n_dealt), rows] = np.linalg.solve(
                part @ part.T, duals[rows]
            )
        error = float(np.vdot(residuals, residuals))
        if best and error > 0.995 * best[0]:
            break
        best = error, float(NOISES[index]), residuals
    assert best is not None
    return best[1:]


def _solve(Z: Floats, Y: Floats, noise: float, shape: Shape | None) -> Solution:
    exact = len(Z) <= MAX_EXACT_ROWS
    S = support = Z[:, :0]
    if shape:
        loadings, variances = principal_components(Z[:: len(Z) // 4000 + 1], N_SCORES)
        scales = shape.scales(variances)
        S = (Z @ loadings) * scales
        support = S if exact else S[np.random.default_rng(0).permutation(len(S))[:N_LANDMARKS]]
    if exact:
        K = Z @ Z.T + INTERCEPT + (shape.covariance(S, S) if shape else 0)
        duals: Floats = np.linalg.solve(K + noise * np.eye(len(K)), Y)
        solution = Solution(Z.T @ duals, INTERCEPT * duals.sum(axis=0))
    else:
        solution, duals = _solve_by_features(Z, Y, noise, shape, S, support)
    if not shape:
        return solution
    curvature = Curvature(loadings, scales, support, shape.gamma, duals / shape.gamma)
    return solution._replace(curvature=curvature)


def _solve_by_features(
    Z: Floats, Y: Floats, noise: float, shape: Shape | None, S: Floats, landmarks: Floats
) -> tuple[Solution, Floats]:
    """The same model for many rows, with the Gaussian kernel spanned by landmarks (Nyström).

    Time grows in proportion to the rows, and memory not at all.
    """
    basis = principal_components(Z, 300)[0] if Z.shape[1] > MAX_LINEAR_TERMS else None
    whitener = np.empty((0, 0))
    if shape:
        eigenvalues, U = np.linalg.eigh(shape.covariance(landmarks, landmarks))
        kept = eigenvalues > 1e-12 * eigenvalues[-1]
        whitener = U[:, kept] / np.sqrt(eigenvalues[kept])
    n_linear = Z.shape[1] if basis is None else basis.shape[1]
    width = 1 + n_linear + whitener.shape[1]
    gram, moments = noise * np.eye(width), np.zeros((width, Y.shape[1]))
    for start in range(0, len(Z), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        parts = [np.full((len(Z[rows]), 1), INTERCEPT**0.5)]
        parts.append(Z[rows] if basis is None else Z[rows] @ basis)
        if shape:
            parts.append(shape.covariance(S[rows], landmarks) @ whitener)
        features = np.hstack(parts)
        gram += features.T @ features
        moments += features.T @ Y[rows]
    constant, linear, curved = np.split(np.linalg.solve(gram, moments), [1, 1 + n_linear])
    weights = linear if basis is None else basis @ linear
    return Solution(weights, constant[0] * INTERCEPT**0.5), whitener @ curved
