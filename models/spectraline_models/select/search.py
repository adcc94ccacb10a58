"""What a band search asks of its data: the error of some bands, and their coefficients."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import batched, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectraline_models.learn.pls_kernel import centred
from spectraline_models.learn.plsda import cross_validated_accuracy
from spectraline_models.select import moments
from spectraline_models.select.compiled import Subsets, fit_lanes, padded
from spectraline_models.select.moments import Moments
from spectraline_models.select.parallel import WORTH_SHARING, share
from spectraline_models.validate.folds import Indices, default_folds, group_codes, training_masks
from spectraline_models.validate.targets import as_columns, indicators, is_classes
from spectraline_schemas.spectra import Floats

LANES_AT_ONCE = 10
"""More would push their residuals and scores out of the cache."""
SUBSETS_AT_ONCE = 8192
MAX_NESTED_SUBSETS = 1000
LEAST_SAVING = 5e7
"""Multiplications. A smaller search need not wait for the short cut to load or compile."""


class Lanes(NamedTuple):
    """Each target in each fold, as `fit_lanes` takes them."""

    targets: Floats
    training: Floats
    held_out: Floats

    @classmethod
    def of(cls, Y: Floats, training: NDArray[np.bool_]) -> list[Lanes]:
        """From targets Y (n, k) and masks (F, n): F × k lanes, in batches."""
        masks = training.repeat(Y.shape[1], axis=0).astype(np.float64)
        targets = np.tile(Y.T, (len(training), 1))
        targets -= (np.vecdot(masks, targets) / masks.sum(axis=1))[:, None]
        arrays = [padded(array) for array in (targets, masks, 1 - masks)]
        return [
            cls(*(array[start : start + LANES_AT_ONCE] for array in arrays))
            for start in range(0, len(masks), LANES_AT_ONCE)
        ]


class Search:
    """Spectra, their target and fixed folds.

    The error E of some bands is their lowest PLS1 RMSECV over 1 to `max_components` components.
    Classes become 0/1 targets, each against the rest, whose squared errors are pooled.
    """

    def __init__(
        self,
        X: Floats,
        y: NDArray[Any],
        groups: NDArray[Any] | None = None,
        n_folds: int = 5,
        max_components: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        self.X, self.y, self.groups = centred(X), y, groups
        self.n_folds, self.max_components, self.n_jobs = n_folds, max_components, n_jobs
        self.n_rows, self.n_bands = X.shape
        self.means = X.mean(axis=0)
        self.codes = group_codes(groups, self.n_rows)
        self.has_classes = is_classes(y)
        Y = as_columns(y)
        # The second of two classes is the first, mirrored.
        self.Y = centred(Y[:, :1] if Y.shape[1] == 2 else Y)
        self.every_band = np.arange(self.n_bands)
        self._spectra = padded(self.X.T, extra_rows=1)
        self._squares = np.vecdot(self._spectra, self._spectra)
        self._moments: Moments | None = None
        self.live: NDArray[np.bool_] = self._squares[:-1] > 0
        """False for a band that never varies, such as a dead pixel."""

    @cached_property
    def folds(self) -> Indices:
        return default_folds(self.y, self.groups, self.n_folds)

    def random_rows(self, random: np.random.Generator, fraction: float) -> NDArray[np.bool_]:
        """A mask of that fraction of the groups, rounded down, and at least two of them."""
        n_groups = self.codes.max() + 1
        count = max(2, math.floor(round(fraction * n_groups, 9)))
        return (random.permutation(n_groups) < count)[self.codes]

    def rmsecv(self, bands: Indices) -> Floats:
        """The error of `bands` with 1, 2, … components."""
        return self._rmsecv((bands, np.array([0, len(bands)])))[0]  # type: ignore[no-any-return]

    def error(self, bands: Indices) -> float:
        return min(self.rmsecv(bands).tolist())  # type: ignore[no-any-return]

    def accuracy(self, bands: Indices) -> float:
        """For classes: PLS-DA's highest cross-validated accuracy on `bands`."""
        X, Y = self.X[:, bands], indicators(self.y)
        return float(cross_validated_accuracy(X, Y, self.folds, self.max_components).max())

    def errors(self, subsets: Iterable[Indices]) -> Floats:
        """E of each subset."""
        return np.concatenate(
            [
                self._errors(np.concatenate(batch), np.array([len(bands) for bands in batch]))
                for batch in batched(subsets, SUBSETS_AT_ONCE, strict=False)
            ]
        )

    def errors_of_rows(self, members: NDArray[np.bool_], bands: Indices) -> Floats:
        """E of the subset of `bands` that each row of `members` marks."""
        return self._errors(bands[np.flatnonzero(members) % len(bands)], members.sum(axis=1))

    def errors_of_prefixes(self, order: Indices, sizes: Indices) -> tuple[Indices, Floats]:
        """E of `order[:size]` for the ascending `sizes`, thinned evenly on a log scale if many."""
        if len(sizes) > MAX_NESTED_SUBSETS:
            picks = np.geomspace(1, len(sizes), MAX_NESTED_SUBSETS).round().astype(np.intp)
            sizes = sizes[np.unique(picks) - 1]
        return sizes, self.errors(order[:size] for size in sizes)

    def coefficients(
        self,
        bands: Indices,
        training: NDArray[np.bool_],
        n_components: int = 0,
        outputs: Indices | None = None,
    ) -> Floats:
        """PLS1 coefficients (F, k, m) on the rows of each mask in `training` (F, n).

        `outputs` asks for other bands' than those fitted: see `fit_lanes`.
        """
        batches = Lanes.of(self.Y, training)
        n_components = n_components or self.max_components
        subset, wanted = (bands, np.array([0, len(bands)])), bands if outputs is None else outputs

        def fit(lanes: Lanes) -> Floats:
            return self._fit(subset, lanes, np.zeros((1, n_components)), wanted)

        cost = 2 * len(batches) * LANES_AT_ONCE * n_components * self.n_rows * len(bands)
        B = np.concatenate(share(fit, batches, self.n_jobs, cost))
        return B.reshape(-1, self.Y.shape[1], len(wanted))

    def coefficients_of_all_rows(self, bands: Indices) -> Floats:
        """PLS1 coefficients (k, m) in a fit to all rows."""
        subset, press = (bands, np.array([0, len(bands)])), np.zeros((1, self.max_components))
        return np.concatenate([self._fit(subset, lanes, press, bands) for lanes in self._all_rows])

    @cached_property
    def _all_rows(self) -> list[Lanes]:
        return Lanes.of(self.Y, np.ones((1, self.n_rows), dtype=bool))

    @cached_property
    def _cross_validation(self) -> list[Lanes]:
        return Lanes.of(self.Y, training_masks(self.folds))

    def _errors(self, bands: Indices, sizes: Indices) -> Floats:
        """E of consecutive runs of `bands`: by the short cut where that pays and is accurate."""
        # Multiplications for each subset. Orthogonalising costs about a band for each component.
        steps = self.Y.shape[1] * self.max_components
        exact = 2 * steps * (self.folds.max() + 1) * self.n_rows * (sizes + self.max_components)
        quick = 2 * steps * moments.MAX_FOLDS * sizes * (sizes + 2 * self.max_components)
        errors, small = np.full(len(sizes), np.nan), quick < exact
        chosen = bands[small.repeat(sizes)]
        if short_cut := self._short_cut(chosen, (exact - quick)[small].sum()):
            errors[small] = self._shared(short_cut, chosen, sizes[small], quick[small])
        if (left := np.isnan(errors)).any():
            chosen = bands[left.repeat(sizes)]
            errors[left] = self._shared(self._lowest_rmsecv, chosen, sizes[left], exact[left])
        return errors

    def _short_cut(self, bands: Indices, saving: int) -> Callable[[Subsets], Floats] | None:
        """The short cut for `bands`, unless its tables would cost more than they save."""
        if not saving or self.folds.max() >= moments.MAX_FOLDS:
            return None
        if self._moments is None or not self._moments.covers(bands):
            pool = np.unique(bands)
            width = len(pool) + self.Y.shape[1]
            # Writing a table's entry takes as long as some thousand multiplications.
            cost = width**2 * (self.n_rows + 1000)
            if width > moments.MAX_COLUMNS or saving < max(cost, LEAST_SAVING):
                return None
            self._moments = Moments(self.X, self.Y, training_masks(self.folds), pool)
        return partial(self._moments.errors, self.max_components)

    def _shared(
        self, score: Callable[[Subsets], Floats], bands: Indices, sizes: Indices, costs: Indices
    ) -> Floats:
        """`score` of each subset, in parts of equal cost."""
        edges, load = np.cumulative_sum(sizes, include_initial=True), costs.cumsum()
        n_parts = int(np.clip(4 * load[-1] / WORTH_SHARING, 1, 64))
        cuts = np.searchsorted(load, np.linspace(0, load[-1], n_parts + 1)[1:], side="right")
        parts = [
            (bands[edges[start] : edges[stop]], edges[start : stop + 1] - edges[start])
            for start, stop in pairwise(np.unique([0, *cuts]))
        ]
        return np.concatenate(share(score, parts, self.n_jobs, load[-1]))

    def _lowest_rmsecv(self, subsets: Subsets) -> Floats:
        lowest: Floats = self._rmsecv(subsets).min(axis=1)
        return lowest

    def _rmsecv(self, subsets: Subsets) -> Floats:
        press = np.zeros((len(subsets[1]) - 1, self.max_components))
        for lanes in self._cross_validation:
            self._fit(subsets, lanes, press, self.every_band[:0])
        return np.sqrt(press / self.Y.size)

    def _fit(self, subsets: Subsets, lanes: Lanes, press: Floats, outputs: Indices) -> Floats:
        B = np.empty((len(lanes.targets), len(outputs) + 3))
        fit_lanes(self._spectra, self._squares, *subsets, *lanes, press, outputs, B)
        return B[:, :-3]
