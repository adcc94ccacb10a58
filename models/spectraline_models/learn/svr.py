"""Support vector regression (Smola and Schölkopf 2004, doi:10.1023/B:STCO.0000035301.49549.88)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.svm import SVR

from spectraline_models.exported import ExportedRegressor, varying
from spectraline_models.learn.smo import squared_error
from spectraline_models.learn.svm import SupportVectorMachine
from spectraline_models.runtime.operations import Operation
from spectraline_models.tune.tuner import Search

EPSILON = 0.1
"""Errors under this many standard deviations of y cost nothing."""


class SVRegressor(ExportedRegressor, SupportVectorMachine):
    """An RBF machine on the standardised target, fitted by scikit-learn.

    See `SupportVectorMachine` for parameters and attributes. `machine_` is the fitted `SVR`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit features X (n_samples, n_features) to the target y."""
        X, y = self._training_set(X, y)
        sd = float(y.std(ddof=1)) if varying(y) else 1.0
        z = (y - y.mean()) / sd
        self._choose(X, z, groups, lambda K, rows, *rest: squared_error(K, z[rows], EPSILON, *rest))
        if self.tuner is not None:
            point, mean_square, history = self.search_
            self.search_ = Search(point, sd * mean_square**0.5, sd * np.sqrt(history))
        self.machine_ = machine = SVR(C=self.C_, gamma=self.gamma_, epsilon=EPSILON).fit(X, z)
        kernel = {
            "support": machine.support_vectors_,
            "gamma": np.array([self.gamma_]),
            "weights": sd * machine.dual_coef_.T,
            "offset": sd * machine.intercept_ + y.mean(),
        }
        self.operations_ = [Operation("kernel", kernel)]
        return self
