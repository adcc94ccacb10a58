"""PLS discriminant analysis (Barker and Rayens 2003, doi:10.1002/cem.785)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from spectraline_models.learn.pls import PLSModel
from spectraline_models.learn.pls_kernel import cross_validated
from spectraline_models.runtime.operations import Operation, closeness
from spectraline_models.validate.folds import Folds, default_folds
from spectraline_models.validate.targets import indicators
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats


def cross_validated_accuracy(X: Floats, Y: Floats, folds: Folds, max_components: int) -> Floats:
    """PLS-DA's accuracy on class indicators Y (n, n_classes), with 1, 2, … components."""
    scores = closeness.build()(cross_validated(X, Y, folds, max_components))
    accuracy: Floats = np.mean(scores.argmax(axis=2) == Y.argmax(axis=1), axis=1)
    return accuracy


class PLSDAClassifier(ClassifierMixin, PLSModel):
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
        spectra, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise InputError(f"There is only one class, {labels[0]}; add samples of another.")
        Y = indicators(labels)
        n_components = self._component_limit(spectra)
        if self.n_components is None:
            folds = default_folds(labels, groups, self.n_folds)
            self.cv_accuracy_ = cross_validated_accuracy(spectra, Y, folds, n_components)
            n_components = int(self.cv_accuracy_.argmax()) + 1
        self._fit_components(spectra, Y, n_components)
        return self

    def export(self) -> list[Operation]:
        return [*super().export(), Operation("closeness", {})]

    def decision_function(self, X: ArrayLike) -> Floats:
        """1 − |ŷ − 1| for each class. With two classes, the second's lead over the first."""
        scores = self._outputs(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winners = self._outputs(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[winners]
        return labels
