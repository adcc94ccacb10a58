"""One split into calibration and test rows, as scikit-learn splitters. Groups always stay whole.

`calibration, test = next(make_split("spxy", 0.3).split(X, y, groups))`
"""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_array, check_consistent_length, check_random_state

from spectraline_models.validate.folds import Indices, group_codes, group_levels, group_means
from spectraline_models.validate.kennard_stone import kennard_stone_order, spxy_order
from spectraline_models.validate.targets import as_columns, is_classes
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats


class Split(BaseCrossValidator):
    """Holds out the share `test_size` of the rows, rounded up, or as near as whole groups allow."""

    def __init__(self, test_size: float = 0.25) -> None:
        self.test_size = test_size

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        return 1

    def split(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Indices, Indices]]:
        """Yield the calibration rows and the test rows, each ascending."""
        if not 0 < self.test_size < 1:
            raise InputError(f"The test size is {self.test_size}; give a share between 0 and 1.")
        check_consistent_length(X, y)
        X = np.asarray(X)
        codes = group_codes(groups, len(X))
        if codes.max(initial=0) == 0:
            raise InputError("A split needs at least 2 samples, or 2 groups; measure more.")
        held_out = np.isin(codes, self._test_groups(X, None if y is None else np.asarray(y), codes))
        yield np.flatnonzero(~held_out), np.flatnonzero(held_out)

    @abstractmethod
    def _test_groups(self, X: Floats, y: NDArray[Any] | None, codes: Indices) -> Indices: ...

    def _leading(self, order: Indices, codes: Indices) -> Indices:
        """The first groups of `order`, as many as make the test size. At least one is left."""
        rows = np.bincount(codes)[order].cumsum()
        wanted = math.ceil(round(self.test_size * rows[-1], 9))
        return order[: np.abs(rows[:-1] - wanted).argmin() + 1]


class RandomSplit(Split):
    """Test rows, or groups, drawn at random."""

    def __init__(self, test_size: float = 0.25, random_state: int | None = 0) -> None:
        super().__init__(test_size)
        self.random_state = random_state

    def _test_groups(self, X: Floats, y: NDArray[Any] | None, codes: Indices) -> Indices:
        order = check_random_state(self.random_state).permutation(codes.max() + 1)
        return self._leading(order, codes)


class GroupedSplit(RandomSplit):
    """A random split that insists on groups, so that forgetting them cannot leak replicates."""

    def split(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Indices, Indices]]:
        if groups is None:
            raise InputError("A grouped split needs groups; name the column that holds them.")
        return super().split(X, y, groups)


class StratifiedSplit(RandomSplit):
    """A random split of each class, or of each stretch of a numeric target's range.

    A class with one sample, or one group, stays in calibration.
    """

    def _test_groups(self, X: Floats, y: NDArray[Any] | None, codes: Indices) -> Indices:
        if y is None:
            raise InputError("A stratified split needs a target; pass y.")
        random = check_random_state(self.random_state)
        levels = group_levels(y, codes)
        order = random.permutation(len(levels))
        if not is_classes(y):
            ascending = order[np.argsort(levels[order], kind="stable")]
            edges = np.linspace(0, len(order), len(self._leading(order, codes)) + 1).round()
            picks: Indices = ascending[random.randint(edges[:-1], edges[1:])]
            return picks
        classes = levels[order].round()
        members = [order[classes == label] for label in np.unique(classes)]
        chosen = [self._leading(member, codes) for member in members if len(member) > 1]
        if not chosen:
            raise InputError("No class has two samples or groups to split; measure more of each.")
        return np.concatenate(chosen)


class KennardStoneSplit(Split):
    """Calibrates on the rows that spread most evenly over the spectra. A group is its mean."""

    def _test_groups(self, X: Floats, y: NDArray[Any] | None, codes: Indices) -> Indices:
        order = kennard_stone_order(group_means(check_array(X, dtype=np.float64), codes))
        return self._leading(order[::-1], codes)


class SPXYSplit(Split):
    """Kennard-Stone over spectra and targets together. A missing value counts as the mean."""

    def _test_groups(self, X: Floats, y: NDArray[Any] | None, codes: Indices) -> Indices:
        if y is None:
            raise InputError("An SPXY split needs a target; pass y.")
        Y = as_columns(y)
        Y = np.nan_to_num(Y - np.nanmean(Y, axis=0))
        spectra = group_means(check_array(X, dtype=np.float64), codes)
        return self._leading(spxy_order(spectra, group_means(Y, codes))[::-1], codes)


SPLITS: dict[str, type[Split]] = {
    "random": RandomSplit,
    "stratified": StratifiedSplit,
    "grouped": GroupedSplit,
    "kennard-stone": KennardStoneSplit,
    "spxy": SPXYSplit,
}


def make_split(how: str, test_size: float = 0.25, random_state: int | None = 0) -> Split:
    """The splitter that `SPLITS` calls `how`."""
    if how not in SPLITS:
        raise InputError(f"There is no split called {how!r}; choose from {', '.join(SPLITS)}.")
    kind = SPLITS[how]
    return kind(test_size, random_state) if issubclass(kind, RandomSplit) else kind(test_size)
