"""PLS discriminant analysis (Barker and Rayens 2003, doi:10.1002/cem.785)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from spectraline_models.exported import ExportedClassifier
from spectraline_models.learn.pls import PLSModel
from spectraline_models.learn.pls_kernel import cross_validated
from spectraline_models.runtime.operations import Operation, closeness
from spectraline_models.validate.folds import Folds, default_folds
from spectraline_models.validate.targets import indicators
from spectraline_schemas.spectra import Floats


def cross_validated_accuracy(X: Floats, Y: Floats, folds: Folds, max_components: int) -> Floats:
    """PLS-DA's accuracy on class indicators Y (n, n_classes), with 1, 2, … components."""
    scores = closeness.build()(cross_validated(X, Y, folds, max_components))
    accuracy: Floats = np.mean(scores.argmax(axis=2) == Y.argmax(axis=1), axis=1)
    return accuracy


class PLSDAClassifier(ExportedClassifier, PLSModel):
    """PLS2 on one 0/1 column for each class; the class predicted nearest to 1 wins.

    See `PLSModel` for parameters and attributes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    cv_accuracy_ : ndarray
        The accuracy with 1, 2, … components, when cross-validation chose the count.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit spectra X (n_samples, n_bands) to labels y (n_samples,)."""
        spectra, codes = self._training_set(X, y)
        Y = indicators(codes)
        n_components = self._component_limit(spectra)
        if self.n_components is None:
            folds = default_folds(codes, groups, self.n_folds)
            self.cv_accuracy_ = cross_validated_accuracy(spectra, Y, folds, n_components)
            n_components = int(self.cv_accuracy_.argmax()) + 1
        self._fit_components(spectra, Y, n_components)
        self.operations_.append(Operation("closeness", {}))
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """1 − |ŷ − 1| for each class. With two classes, the second's lead over the first."""
        scores = self._run(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores
