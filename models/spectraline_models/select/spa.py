"""The successive projections algorithm (Araújo and others 2001, doi:10.1016/S0169-7439(01)00119-8).

The last step, which drops needless bands, is Galvão and others 2008,
doi:10.1016/j.chemolab.2007.12.004. Shapes: n rows, p bands, S chains of M bands each.
"""

from functools import partial

import numpy as np
from scipy.special import fdtri

from spectraline_models.select.base import BandSelector, largest
from spectraline_models.select.parallel import share
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices, training_masks
from spectraline_schemas.spectra import Floats

VANISHING = 1e-13
"""A projected column with less than this share of its squared length is rounding error."""
CHAINS_AT_ONCE = 64
FLOATS_AT_ONCE = 1 << 22


def grow_chains(X: Floats, starts: Indices, length: int) -> tuple[Indices, Floats]:
    """From each start, keep adding the column that is longest at right angles to those before.

    Returns the bands (S, M), and an orthonormal basis Q (S, M, n) of each chain's prefixes. Past
    the rank of X the bands are −1, and the basis is zero.
    """
    squares = np.vecdot(X.T, X.T)
    left = np.tile(squares, (len(starts), 1))
    chains, Q = np.empty((len(starts), length), np.intp), np.zeros((len(starts), length, len(X)))
    picks, each = starts, np.arange(len(starts))
    for k in range(length):
        alive = left[each, picks] > 0
        chains[:, k] = np.where(alive, picks, -1)
        q = X.T[picks] * alive[:, None]
        # Once is not enough for nearly parallel columns.
        for _ in range(2):
            q -= np.vecmat(np.matvec(Q[:, :k], q), Q[:, :k])
        np.divide(q, np.linalg.norm(q, axis=1)[:, None], out=Q[:, k], where=alive[:, None])
        left -= (Q[:, k] @ X) ** 2
        left[left <= VANISHING * squares] = 0
        picks = left.argmax(axis=1)
    return chains, Q


def leave_one_out_press(Q: Floats, Y: Floats) -> Floats:
    """PRESS (S, M) of least squares with an intercept on each prefix: Σ(eᵢ/(1 − hᵢᵢ))²."""
    press = np.empty(Q.shape[:2])
    loadings = Q @ Y
    residuals, freedom = np.tile(Y.T, (len(Q), 1, 1)), np.full(Q[:, 0].shape, 1 - 1 / len(Y))
    for k in range(Q.shape[1]):
        residuals -= loadings[:, k, :, None] * Q[:, k, None]
        freedom -= Q[:, k] ** 2
        # A row that alone fixes a coefficient cannot be predicted from the others.
        errors = residuals / np.maximum(freedom, VANISHING)[:, None]
        press[:, k] = np.vecdot(errors, errors).sum(axis=1)
    return press


def fold_press(Q: Floats, Y: Floats, folds: Indices) -> Floats:
    """`leave_one_out_press`, but holding out a fold at a time."""
    press = np.zeros(Q.shape[:2])
    for training in training_masks(folds):
        basis = Q - Q[:, :, training].mean(axis=2, keepdims=True)
        target = Y - Y[training].mean(axis=0)
        # Orthonormalising on the training rows, in order, keeps the prefixes nested.
        gram = basis[:, :, training] @ basis[:, :, training].mT + VANISHING * np.eye(Q.shape[1])
        basis = np.linalg.solve(np.linalg.cholesky(gram), basis)
        loadings = basis[:, :, training] @ target[training]
        fitted = (basis[:, :, ~training, None] * loadings[:, :, None]).cumsum(axis=1)
        press += ((fitted - target[~training]) ** 2).sum(axis=(2, 3))
    return press


class SPA(BandSelector):
    """Keep a short chain of bands that are as little collinear as can be, for least squares.

    Chains are scored by leave-one-out PRESS or, given groups, over folds that keep them whole.
    See `BandSelector` for the shared parameters and attributes.

    Parameters
    ----------
    min_bands, max_bands : int
        Both shrink to what the rows and the rank of the spectra allow.

    Attributes
    ----------
    chain_ : ndarray of int
        The best chain, most relevant band first.
    errors_ : ndarray
        The least-squares RMSECV of its first 1, 2, … bands.
    """

    def __init__(
        self,
        min_bands: int = 1,
        max_bands: int = 30,
        max_components: int = 10,
        n_folds: int = 5,
        n_jobs: int | None = -1,
    ) -> None:
        self.min_bands = min_bands
        self.max_bands = max_bands
        self.max_components = max_components
        self.n_folds = n_folds
        self.n_jobs = n_jobs

    def _select(self, search: Search) -> Indices:
        self._require(min_bands=1, max_bands=self.min_bands)
        X, Y, n = search.X, search.Y, search.n_rows
        starts = np.flatnonzero(search.live)
        rows, press_of = n - 1, partial(leave_one_out_press, Y=Y)
        if search.codes.max() + 1 < n:
            rows = n - np.bincount(search.folds).max()
            press_of = partial(fold_press, Y=Y, folds=search.folds)
        length = max(1, min(self.max_bands, rows - 1, len(starts)))

        def score(block: Indices) -> tuple[Indices, Floats]:
            chains, Q = grow_chains(X, block, length)
            return chains, np.where(chains < 0, np.inf, press_of(Q))

        step = np.clip(FLOATS_AT_ONCE // (length * n), 1, CHAINS_AT_ONCE)
        blocks = [starts[start : start + step] for start in range(0, len(starts), step)]
        scored = share(score, blocks, self.n_jobs, len(starts) * length * X.size)
        chains, press = map(np.concatenate, zip(*scored, strict=True))
        shortest = min(self.min_bands, int((chains >= 0).sum(axis=1).max()))
        press[:, : shortest - 1] = np.inf
        best, last = divmod(press.argmin(), length)
        chain = chains[best, : last + 1]

        # Relevance is |b|·sd. Keep the fewest bands whose PRESS is not significantly worse.
        columns = X[:, chain] / np.linalg.norm(X[:, chain], axis=0)
        self.chain_ = chain[largest(np.abs(np.linalg.lstsq(columns, Y)[0]).sum(axis=1))]
        curve = press_of(np.linalg.qr(X[:, self.chain_])[0].T[None])[0]
        self.errors_ = np.sqrt(curve / Y.size)
        allowed = curve[shortest - 1 :]
        size = shortest + np.argmax(allowed <= fdtri(n, n, 0.75) * allowed.min())
        return self.chain_[:size]
