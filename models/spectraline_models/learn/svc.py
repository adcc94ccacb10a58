"""Support vector classification (Cortes and Vapnik 1995, doi:10.1007/BF00994018)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.svm import SVC

from spectraline_models.exported import ExportedClassifier
from spectraline_models.learn.smo import misclassified
from spectraline_models.learn.svm import SupportVectorMachine
from spectraline_models.runtime.operations import Operation


class SVClassifier(ExportedClassifier, SupportVectorMachine):
    """An RBF machine for each pair of classes, fitted by scikit-learn; the most votes win.

    See `SupportVectorMachine` for parameters and attributes. `machine_` is the fitted `SVC`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit features X (n_samples, n_features) to labels y."""
        X, codes = self._training_set(X, y)
        self._choose(X, codes, groups, lambda K, rows, *rest: misclassified(K, codes[rows], *rest))
        self.machine_ = machine = SVC(C=self.C_, gamma=self.gamma_).fit(X, codes)
        pairs = np.column_stack(np.triu_indices(len(self.classes_), 1))
        # A vector of class a keeps its weight against b in row b − 1 if a < b, and else in row b.
        owners = codes[machine.support_]
        weights = np.column_stack(
            [
                (owners == a) * machine.dual_coef_[b - 1] + (owners == b) * machine.dual_coef_[a]
                for a, b in pairs
            ]
        )
        sign = -1 if len(pairs) == 1 else 1  # scikit-learn turns two classes around.
        kernel = {
            "support": machine.support_vectors_,
            "gamma": np.array([self.gamma_]),
            "weights": sign * weights,
            "offset": sign * machine.intercept_,
        }
        self.operations_ = [Operation("kernel", kernel), Operation("vote", {"pairs": pairs})]
        return self
