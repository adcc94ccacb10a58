"""The default cross-validation: sort by y and deal the rows round-robin."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator

from spectraline_models.validate.targets import is_classes
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats

type Indices = NDArray[np.intp]
type Folds = NDArray[np.intp]
"""For each row, the number (from 0) of the fold that holds it out."""


def group_codes(groups: ArrayLike | None, n_rows: int) -> Indices:
    """Each row's group as a number from 0. Without groups, every row is its own."""
    if groups is None:
        return np.arange(n_rows)
    names = np.asarray(groups)
    if names.shape != (n_rows,):
        raise InputError(f"There are {n_rows} rows but {names.size} groups; give one for each row.")
    return np.unique(names, return_inverse=True)[1]


def group_means(values: Floats, codes: Indices) -> Floats:
    """The mean of each group's rows of `values` (n, k): shape (n_groups, k)."""
    sizes = np.bincount(codes)
    ordered = values[np.argsort(codes, kind="stable")]
    sums = ordered if len(sizes) == len(codes) else np.add.reduceat(ordered, sizes.cumsum() - sizes)
    sums /= sizes[:, None]
    return sums


def group_levels(y: NDArray[Any], codes: Indices) -> Floats:
    """What groups are sorted by: the mean of the first target, or of the class's number."""
    first = y.reshape(len(y), -1)[:, 0]
    levels = np.unique(first, return_inverse=True)[1] if is_classes(first) else first
    return group_means(levels.astype(np.float64)[:, None], codes)[:, 0]


def default_folds(y: ArrayLike, groups: ArrayLike | None = None, n_folds: int = 5) -> Folds:
    """Folds that each span the range of y, or hold each class in proportion.

    Groups are dealt whole. With fewer rows or groups than `n_folds`, each is a fold.
    """
    y = np.asarray(y)
    codes = group_codes(groups, len(y))
    if n_folds < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {n_folds}.")
    if codes.max(initial=0) == 0:
        unit = "sample" if groups is None else "group"
        raise InputError(f"Cannot cross-validate on 1 {unit}; measure more {unit}s.")
    ranks = np.argsort(np.argsort(group_levels(y, codes), kind="stable"))
    return ranks[codes] % n_folds


def training_masks(folds: Folds) -> NDArray[np.bool_]:
    """Shape (n_folds, n_rows): true where the fold trains on the row."""
    masks: NDArray[np.bool_] = folds != np.arange(folds.max() + 1)[:, None]
    return masks


def fold_pairs(folds: Folds) -> list[tuple[Indices, Indices]]:
    """Each fold's training and held-out rows, as scikit-learn's `cv` takes them."""
    return [(np.flatnonzero(mask), np.flatnonzero(~mask)) for mask in training_masks(folds)]


class SortedFolds(BaseCrossValidator):
    """`default_folds` as a scikit-learn splitter."""

    def __init__(self, n_splits: int = 5) -> None:
        self.n_splits = n_splits

    def split(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Indices, Indices]]:
        yield from fold_pairs(default_folds(y, groups, self.n_splits))

    def get_n_splits(
        self, X: object = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        if y is None:
            return self.n_splits
        return int(default_folds(y, groups, self.n_splits).max()) + 1
