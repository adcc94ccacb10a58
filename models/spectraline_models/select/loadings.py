"""Bands from PCA loadings: one band to stand for each principal component."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA

from spectraline_models.select.base import BandSelector
from spectraline_models.select.parallel import share
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices, training_masks

VANISHING = 1e-13
"""A component with less than this share of the variance is rounding error."""


class LoadingBands(BandSelector):
    """For each leading component, keep the unused band with the largest absolute loading.

    See `BandSelector` for the shared parameters and attributes.

    Parameters
    ----------
    n_bands : int or None
        None chooses by cross-validation. Either way the count stops at the rank of the spectra.
    max_bands : int
        The most that cross-validation tries.
    standardise : bool
        Whether bands are scaled to unit variance before PCA.
    estimator : estimator or None
        The classifier or regressor whose accuracy or RMSECV chooses. By default PLS-DA or PLS.

    Attributes
    ----------
    ranking_ : ndarray of int
        Each component's band.
    explained_variance_ratio_ : ndarray
    errors_ : ndarray
        The RMSECV of the first 1, 2, … bands of `ranking_`. For classes, that of their indicators.
    accuracies_ : ndarray or None
        Likewise, for classes.
    """

    def __init__(
        self,
        n_bands: int | None = None,
        max_bands: int = 20,
        standardise: bool = True,
        estimator: Any = None,
        max_components: int = 10,
        n_folds: int = 5,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_bands = n_bands
        self.max_bands = max_bands
        self.standardise = standardise
        self.estimator = estimator
        self.max_components = max_components
        self.n_folds = n_folds
        self.n_jobs = n_jobs

    def _select(self, search: Search) -> Indices:
        self._require(**{"max_bands" if self.n_bands is None else "n_bands": 1})
        self.ranking_ = self._rank(search, self.n_bands or self.max_bands)
        subsets = [self.ranking_[: size + 1] for size in range(len(self.ranking_))]
        self.errors_, self.accuracies_ = search.errors(subsets), None
        if self.estimator is not None:
            scores = np.array(share(partial(self._score, search), subsets, self.n_jobs))
            if search.has_classes:
                self.accuracies_ = scores
            else:
                self.errors_ = scores
        elif search.has_classes:
            self.accuracies_ = np.array([search.accuracy(bands) for bands in subsets])
        if self.n_bands is not None:
            return self.ranking_
        best = self.errors_.argmin() if self.accuracies_ is None else self.accuracies_.argmax()
        return subsets[best]

    def _rank(self, search: Search, limit: int) -> Indices:
        bands = np.flatnonzero(search.live)
        X = search.X[:, bands]
        if self.standardise:
            X /= X.std(axis=0)
        pca = PCA(svd_solver="covariance_eigh" if len(X) > len(bands) else "full").fit(X)
        shares = pca.explained_variance_ratio_[:limit]
        self.explained_variance_ratio_ = shares[shares > VANISHING]
        picks: list[int] = []
        for loading in np.abs(pca.components_[: len(self.explained_variance_ratio_)]):
            loading[picks] = -1
            picks.append(int(loading.argmax()))
        return bands[picks]

    def _score(self, search: Search, bands: Indices) -> float:
        """The estimator's cross-validated accuracy or RMSE."""
        X, y = search.X[:, bands] + search.means[bands], search.y
        predicted = np.empty_like(y, dtype=None if search.has_classes else np.float64)
        for training in training_masks(search.folds):
            if search.has_classes and len(np.unique(y[training])) == 1:
                predicted[~training] = y[training][0]
            else:
                model = clone(self.estimator).fit(X[training], y[training])
                predicted[~training] = model.predict(X[~training])
        if search.has_classes:
            return float(np.mean(predicted == y))
        return float(np.sqrt(np.mean((predicted - y) ** 2)))
