"""Stepwise multiple regression (Efroymson 1960)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.special import fdtrc

from spectraline_models.exported import ExportedRegressor, varying
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats

COLLINEAR = 1e-12
"""A candidate with less of its variance left unexplained would only fit float32's rounding."""
PERFECT = 1e-24


class StepwiseRegressor(ExportedRegressor):
    """Least squares on columns that enter and leave by partial F tests.

    Parameters
    ----------
    p_enter : The best candidate enters if its p-value is below this.
    p_remove : The worst member leaves while its p-value is above this.

    Attributes
    ----------
    selected_ : The columns in the model, in their order of entry.
    coef_, intercept_ : `coef_` has shape (n_features,), with 0 for the columns left out.
    """

    def __init__(self, p_enter: float = 0.05, p_remove: float = 0.10) -> None:
        self.p_enter = p_enter
        self.p_remove = p_remove

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose columns of X (n_samples, n_features) that explain y."""
        if not 0 < self.p_enter <= self.p_remove <= 1:
            raise InputError("Stepwise regression needs 0 < p_enter ≤ p_remove ≤ 1.")
        X, y = self._training_set(X, y)
        centred = (X - X.mean(axis=0)) * varying(X)
        target = (y - y.mean()) * varying(y)
        members: list[int] = []
        seen: set[frozenset[int]] = set()
        while frozenset(members) not in seen and len(members) < len(y) - 2:
            seen.add(frozenset(members))
            members += self._entrant(centred, target, members)
            while members and (p := _p_values(centred[:, members], target)).max() > self.p_remove:
                del members[p.argmax()]
        self.selected_ = np.array(members, dtype=np.intp)
        Q, R = np.linalg.qr(centred[:, members])
        self.coef_ = np.zeros(X.shape[1])
        self.coef_[members] = solve_triangular(R, target @ Q)
        self.intercept_ = float(y.mean() - X.mean(axis=0) @ self.coef_)
        # A model of the mean alone still reads one column, so that a bad spectrum is noticed.
        used = np.sort(members or [0])
        line = {"weights": self.coef_[used, None], "offset": np.array([self.intercept_])}
        self.operations_ = [Operation("take", {"indices": used}), Operation("affine", line)]
        return self

    def _entrant(self, X: Floats, y: Floats, members: list[int]) -> list[int]:
        """The best candidate, if it is significant."""
        Q = np.linalg.qr(X[:, members]).Q
        rest, residual = X - Q @ (Q.T @ X), y - Q @ (y @ Q)
        rss, lengths = residual @ residual, np.einsum("ij,ij->j", rest, rest)
        lengths[lengths <= COLLINEAR * np.einsum("ij,ij->j", X, X)] = np.inf
        gains = (residual @ rest) ** 2 / lengths
        if rss <= PERFECT * (y @ y) or not gains.any():
            return []
        best, freedom = int(gains.argmax()), len(y) - len(members) - 2
        f = gains[best] * freedom / max(rss - gains[best], PERFECT * (y @ y))
        return [best] if fdtrc(1, freedom, f) < self.p_enter else []


def _p_values(X: Floats, y: Floats) -> Floats:
    """For centred data. Dropping column j raises the RSS by bⱼ² / (XᵀX)⁻¹ⱼⱼ."""
    Q, R = np.linalg.qr(X)
    inverse = solve_triangular(R, np.eye(len(R)))
    residual, freedom = y - Q @ (y @ Q), len(y) - len(R) - 1
    losses = (inverse @ (y @ Q)) ** 2 / np.vecdot(inverse, inverse)
    p: Floats = fdtrc(1, freedom, losses * freedom / max(residual @ residual, PERFECT * (y @ y)))
    return p
