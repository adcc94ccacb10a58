"""Partial least squares regression: PLS1 for one target, PLS2 for several."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import validate_data

from spectraline_models.exported import Exported
from spectraline_models.learn.pls_kernel import centred, fit_folds, rmsecv
from spectraline_models.runtime.folding import affine
from spectraline_models.validate.folds import default_folds
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats


class PLSModel(Exported):
    """What PLS regression and PLS-DA share. Spectra are centred, and not scaled.

    Parameters
    ----------
    n_components : int or None
        None chooses by cross-validation. Either way the count stops at the rank of the data.
    max_components : int
        The most that cross-validation tries.
    n_folds : int
        Of `default_folds`.

    Attributes
    ----------
    n_components_ : int
        The count in use: 0 if the spectra or the target never vary.
    x_mean_ : ndarray of shape (n_bands,)
    x_rotations_, x_loadings_ : ndarray of shape (n_bands, n_components_)
        Scores are `(X - x_mean_) @ x_rotations_`, orthonormal over the training rows, and
        `scores @ x_loadings_.T` reconstructs the centred spectra.
    coef_ : ndarray of shape (n_outputs, n_bands), or (n_bands,) for a one-dimensional y
    intercept_ : ndarray of shape (n_outputs,), or float
    """

    def __init__(
        self, n_components: int | None = None, max_components: int = 20, n_folds: int = 5
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.n_folds = n_folds

    def _component_limit(self, X: Floats) -> int:
        asked = self.max_components if self.n_components is None else self.n_components
        if asked < 1:
            raise InputError(f"PLS needs at least 1 component, not {asked}.")
        return min(asked, X.shape[1], len(X) - 1)

    def _fit_components(self, X: Floats, Y: Floats, n_components: int) -> None:
        self.x_mean_ = X.mean(axis=0)
        X = centred(X)
        fit = fit_folds(X, Y, np.ones((1, len(X)), dtype=bool), n_components)
        self.n_components_ = int(fit.scores[0].any(axis=1).sum())
        self.x_rotations_ = fit.rotations[0, : self.n_components_].T
        self.x_loadings_ = (fit.scores[0, : self.n_components_] @ X).T
        self.coef_ = fit.coefficients()[0]
        self.intercept_ = fit.y_means[0] - self.coef_ @ self.x_mean_
        self.operations_ = [affine(self.coef_.T, self.intercept_)]


class PLSRegressor(MultiOutputMixin, RegressorMixin, PLSModel):
    """PLS regression. See `PLSModel` for parameters and attributes.

    Attributes
    ----------
    rmsecv_ : ndarray
        The error with 1, 2, … components, when cross-validation chose the count.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit spectra X (n_samples, n_bands) to y (n_samples,) or (n_samples, n_targets)."""
        spectra, target = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        Y = target.astype(np.float64).reshape(len(target), -1)
        n_components = self._component_limit(spectra)
        if self.n_components is None:
            folds = default_folds(Y, groups, self.n_folds)
            self.rmsecv_ = rmsecv(spectra, Y, folds, n_components)
            n_components = int(self.rmsecv_.argmin()) + 1
        self._fit_components(spectra, Y, n_components)
        if target.ndim == 1:
            self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]
        return self

    def predict(self, X: ArrayLike) -> Floats:
        outputs = self._run(X)
        return outputs[:, 0] if self.coef_.ndim == 1 else outputs
