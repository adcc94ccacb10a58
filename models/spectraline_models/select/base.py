"""What every band selector shares."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from spectraline_models.runtime.operations import Operation
from spectraline_models.select.parallel import one_blas_thread
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices
from spectraline_schemas.errors import InputError

MIN_SAMPLES = 4


class BandSelector(SelectorMixin, BaseEstimator):
    """Keeps the bands that best predict y. A method writes `_select`.

    Text, booleans and integers with at most ten values are classes; other targets are numeric.

    Parameters
    ----------
    max_components : int
        Bands are scored by E, their lowest PLS RMSECV over 1 to this many components.
    n_folds : int
        Of `default_folds`, which stay fixed throughout the search.
    random_state : int or None
        A seed gives the same bands whatever `n_jobs` is.
    n_jobs : int or None
        joblib's; by default every core.

    Attributes
    ----------
    bands_ : ndarray of int
        The chosen columns, ascending.
    rmsecv_, full_rmsecv_ : float
        E of the chosen bands and of all bands. The search has seen the rows behind the first, so
        it is optimistic: assess a selection on other rows.
    """

    max_components: int
    n_folds: int
    n_jobs: int | None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search spectra X (n_samples, n_bands) for y (n_samples,). Folds keep `groups` whole."""
        spectra, target = validate_data(
            self, X, y, dtype=np.float64, ensure_min_samples=MIN_SAMPLES
        )
        self._require(max_components=1, n_folds=2)
        names = None if groups is None else np.asarray(groups)
        search = Search(spectra, target, names, self.n_folds, self.max_components, self.n_jobs)
        if not search.Y.any():
            raise InputError(
                f"The target is {target[0]} in every row (one class), so no band can predict it; "
                "add samples that differ."
            )
        if not search.live.any():
            raise InputError("Every spectrum is the same, so there are no bands to choose.")
        self.full_rmsecv_ = search.error(search.every_band)
        with one_blas_thread():
            self.bands_ = np.sort(self._select(search))
        self.rmsecv_ = search.error(self.bands_)
        return self

    def export(self) -> list[Operation]:
        check_is_fitted(self)
        return [Operation("take", {"indices": self.bands_})]

    @abstractmethod
    def _select(self, search: Search) -> Indices:
        """The chosen columns, in any order. Leaves the search's history in attributes."""

    def _require(self, **minima: int) -> None:
        for name, least in minima.items():
            value: Any = getattr(self, name)
            if not isinstance(value, int | np.integer) or value < least:
                raise InputError(
                    f"{type(self).__name__} cannot run with {name} = {value!r}; "
                    f"give a whole number of at least {least}."
                )

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.bands_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def largest(values: NDArray[Any], count: int | None = None) -> Indices:
    """The positions of the `count` largest values, largest first. Ties go to the lowest."""
    return np.argsort(-values, kind="stable")[:count]
