"""Partial least squares for every fold and every component count at once.

A fold is a 0/1 mask m over the rows, and ⟨a, b⟩ = Σmᵢaᵢbᵢ. X is never deflated, nor copied for a
fold: centring and orthogonalising the scores equals deflation (Wold, Sjöström and Eriksson 2001,
doi:10.1016/S0169-7439(01)00155-1, give the model). Held-out rows undergo the same linear steps as
training rows, so what is left of their y is their prediction residual. Neither XᵀX nor XXᵀ is
formed, since on neighbouring bands that costs half the digits.

Shapes: n rows, p bands, k targets, F folds, A components.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectraline_models.validate.folds import Folds, training_masks
from spectraline_schemas.spectra import Floats

RANK_TOLERANCE = 1e-20
"""A component whose ⟨z, z⟩ is below this share of ‖w‖²ΣX² is rounding error."""


class Components(NamedTuple):
    """One PLS model for each fold. Components past a fold's rank are zero."""

    scores: Floats
    """T, shape (F, A, n): orthonormal over the fold's training rows."""
    rotations: Floats
    """V, shape (F, A, p): the scores of a spectrum x are V(x − x̄)."""
    y_loadings: Floats
    """Q, shape (F, A, k)."""
    y_means: Floats
    """Shape (F, k)."""

    def coefficients(self) -> Floats:
        """B = QᵀV with every component, shape (F, k, p)."""
        return self.y_loadings.mT @ self.rotations


def centred(X: Floats) -> Floats:
    """X less its column means, in float64. A constant column becomes exactly zero."""
    shifted: Floats = np.subtract(X, X[0], dtype=np.float64, order="C")
    shifted -= shifted.mean(axis=0)
    return shifted


def fit_folds(
    X: Floats,
    Y: Floats,
    training: NDArray[np.bool_],
    n_components: int,
    band_weights: Floats | None = None,
) -> Components:
    """Fit X (n, p), already `centred`, to Y (n, k) on the rows of each mask in `training` (F, n).

    One target gives PLS1, and several give PLS2. With `band_weights` (F, p), each fold's model is
    that of X·√weights, expressed on X.
    """
    (n, p), k, n_folds = X.shape, Y.shape[1], len(training)
    masks = training.astype(np.float64)
    shares = masks / masks.sum(axis=1, keepdims=True)
    y_means = Y[0] + shares @ (Y - Y[0])
    R = Y.T - y_means[:, :, None]
    W = ((masks[:, None] * R).reshape(-1, n) @ X).reshape(n_folds, k, p)
    T = np.zeros((n_folds, n_components, n))
    V = np.zeros((n_folds, n_components, p))
    Q = np.zeros((n_folds, n_components, k))
    floor = RANK_TOLERANCE * np.vdot(X, X)
    alive = np.ones(n_folds, dtype=bool)
    for a in range(min(n_components, p, n - 1)):
        # 1. w is along W = Xᵀ(m ⊙ r), or is the leading singular vector of those for all targets.
        S = W if band_weights is None else W * band_weights[:, None]
        w = S[:, 0] if k == 1 else np.vecmat(np.linalg.eigh(S @ W.mT)[1][:, :, -1], S)
        # 2. z = Xw, centred on the training rows.
        z = w @ X.T
        z -= np.vecdot(shares, z)[:, None]
        # 3. Remove the earlier scores from z.
        c = np.matvec(T[:, :a], masks * z)
        z -= np.vecmat(c, T[:, :a])
        # 4. t = z/√⟨z, z⟩, unless the fold's rank is spent.
        d = np.vecdot(masks * z, z)
        alive &= d > floor * np.vecdot(w, w)
        scale = np.divide(1, np.sqrt(d), out=np.zeros(n_folds), where=alive)[:, None]
        T[:, a] = z * scale
        V[:, a] = (w - np.vecmat(c, V[:, :a])) * scale
        # 5. q = ⟨t, r⟩, and r loses qt. With many targets, it costs far less to take that from W
        # (Dayal and MacGregor 1997), and t is orthogonal to what r would have lost.
        u = masks * T[:, a]
        Q[:, a] = np.matvec(R, u)
        if k == 1:
            R -= Q[:, a, :, None] * T[:, a, None]
            W = ((masks * R[:, 0]) @ X)[:, None]
        else:
            W -= Q[:, a, :, None] * (u @ X)[:, None]
    return Components(T, V, Q, y_means)


def cross_validated(X: Floats, Y: Floats, folds: Folds, max_components: int) -> Floats:
    """Out-of-fold predictions of Y (n, k) with 1, 2, … components: shape (A, n, k)."""
    fit = fit_folds(centred(X), Y, training_masks(folds), max_components)
    steps = fit.scores[folds, :, np.arange(len(X))][:, :, None] * fit.y_loadings[folds]
    predictions: Floats = fit.y_means[folds] + steps.cumsum(axis=1).transpose(1, 0, 2)
    return predictions


def rmsecv(X: Floats, y: Floats, folds: Folds, max_components: int) -> Floats:
    """The RMSECV of y (n,) or (n, k) with 1, 2, … components: shape (A,)."""
    Y = y.reshape(len(y), -1)
    errors: Floats = np.sqrt(
        np.mean((cross_validated(X, Y, folds, max_components) - Y) ** 2, (1, 2))
    )
    return errors
