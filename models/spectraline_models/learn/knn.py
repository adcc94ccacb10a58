"""k nearest neighbours (Cover and Hart 1967, doi:10.1109/TIT.1967.1053964)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics.pairwise import euclidean_distances

from spectraline_models.exported import ExportedClassifier
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.operations.neighbours import shares
from spectraline_models.validate.folds import Folds, default_folds, fold_pairs
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats


class KNNClassifier(ExportedClassifier):
    """The majority of the k nearest training rows. A tie goes to the class with the nearest.

    Parameters
    ----------
    k : By default, the smallest from 1 to `max_k` with the least error in cross-validation.

    Attributes
    ----------
    k_ : As given or chosen.
    cv_errors_ : The error rate at k = 1, 2, …, when cross-validation chose k.
    """

    def __init__(self, k: int | None = None, max_k: int = 20, n_folds: int = 5) -> None:
        self.k = k
        self.max_k = max_k
        self.n_folds = n_folds

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Remember spectra X (n_samples, n_bands) and their labels y."""
        spectra, codes = self._training_set(X, y)
        if self.max_k < 1 or not (self.k is None or 1 <= self.k <= len(codes)):
            raise InputError(f"k must be between 1 and the {len(codes)} training samples.")
        members = np.eye(len(self.classes_))[codes]
        if self.k is None:
            folds = default_folds(codes, groups, self.n_folds)
            self.cv_errors_ = self._errors(spectra - spectra.mean(axis=0), members, folds)
        self.k_ = self.k or int(self.cv_errors_.argmin()) + 1
        arrays = {"points": spectra.copy(), "members": members, "k": np.array([self.k_])}
        self.operations_ = [Operation("neighbours", arrays)]
        return self

    def _errors(self, X: Floats, members: Floats, folds: Folds) -> Floats:
        errors = np.zeros(min(self.max_k, len(X) - int(np.bincount(folds).max())))
        for train, test in fold_pairs(folds):
            distances = euclidean_distances(X[test], X[train], squared=True)
            nearest = np.argsort(distances, axis=1, kind="stable")[:, : len(errors)]
            ballots, truth = members[train[nearest]], members[test].argmax(axis=1)
            for k in range(1, len(errors) + 1):
                errors[k - 1] += np.sum(shares(ballots[:, :k]).argmax(axis=1) != truth)
        return errors / len(X)
