"""What estimators share when their own mathematics is the operations that they export."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from spectraline_models.runtime.operations import Operation
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats


class DataWarning(UserWarning):
    """An estimator went on, but the data may not suit it."""


class Exported(BaseEstimator):
    """An estimator whose `fit` leaves `operations_`, so that training and the line run one code."""

    operations_: list[Operation]

    def export(self) -> list[Operation]:
        """Operations that, applied in order, equal `transform` or `predict`."""
        check_is_fitted(self)
        return list(self.operations_)

    def _run(self, X: ArrayLike) -> Floats:
        operations = self.export()
        values: Floats = validate_data(self, X, dtype=np.float64, reset=False)
        for operation in operations:
            values = operation.build()(values)
        return values


class ExportedTransformer(TransformerMixin, Exported):
    """A transformer that needs no reference values. A subclass writes only `_learn`."""

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn from training spectra X, of shape (n_samples, n_bands)."""
        self.operations_ = self._learn(validate_data(self, X, dtype=np.float64))
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return self._run(X)

    def _learn(self, X: Floats) -> list[Operation]:
        raise NotImplementedError


class ExportedRegressor(RegressorMixin, Exported):
    """A regressor of one target, whose operations end in one column."""

    def predict(self, X: ArrayLike) -> Floats:
        return self._run(X)[:, 0]

    def _training_set(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        spectra, values = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=True)
        return spectra, values.astype(np.float64)


class ExportedClassifier(ClassifierMixin, Exported):
    """A classifier whose operations end in one score for each of `classes_`."""

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winners = self._run(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[winners]
        return labels

    def _training_set(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, NDArray[np.intp]]:
        """The spectra, and each label's position in `classes_`."""
        spectra, labels = validate_data(self, X, y, dtype=np.float64)
        self.classes_ = classes_of(labels)
        return spectra, np.searchsorted(self.classes_, labels)


def classes_of(labels: NDArray[Any]) -> NDArray[Any]:
    """The different labels, sorted, of which there must be two or more."""
    check_classification_targets(labels)
    if len(classes := np.unique(labels)) < 2:
        raise InputError(f"There is only one class, {labels[0]}; add samples of another.")
    return classes


def varying(X: Floats) -> NDArray[np.bool_]:
    """Which columns vary by more than rounding error. A dead pixel does not."""
    return np.asarray(np.ptp(X, axis=0) > 1e-13 * np.abs(X).max(axis=0))


def positions(axis: ArrayLike | None, n_bands: int) -> Floats:
    """An estimator's `axis` parameter, checked. Without one, bands are numbered from 0."""
    if axis is None:
        return np.arange(n_bands, dtype=np.float64)
    axis = np.asarray(axis, dtype=np.float64)
    if axis.shape != (n_bands,) or not (np.diff(axis) > 0).all():
        raise InputError(f"The axis must give {n_bands} ascending positions, one for each band.")
    return axis
