"""Interval random frog (Yun and others 2013, doi:10.1016/j.saa.2013.03.083)."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spectraline_models.select.base import BandSelector, largest
from spectraline_models.select.compiled import compiled
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices
from spectraline_schemas.spectra import Floats

STEP = 0.3
"""The standard deviation of a proposed number of intervals, as a share of the present one."""
CANDIDATE_FACTOR = 3
WORSE_ACCEPTANCE = 0.1


class IRF(BandSelector):
    """Walk at random among sets of intervals, and unite those that the walk held most often.

    See `BandSelector` for the shared parameters and attributes.

    Parameters
    ----------
    n_iterations : int
    width : int
        Bands in an interval. There is one interval at every position; the width shrinks if
        that would leave fewer than two.
    n_start : int
        Random intervals to start from.
    min_intervals : int
        The fewest top-ranked intervals to unite.

    Attributes
    ----------
    width_ : int
    frequencies_ : ndarray of shape (n_intervals,)
        The share of iterations that held the interval starting at each band.
    interval_counts_, errors_ : ndarray
        Each number of top-ranked intervals, and E of their union.
    n_intervals_ : int
        The number chosen.
    """

    def __init__(
        self,
        n_iterations: int = 1000,
        width: int = 10,
        n_start: int = 20,
        min_intervals: int = 1,
        max_components: int = 10,
        n_folds: int = 10,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_iterations = n_iterations
        self.width = width
        self.n_start = n_start
        self.min_intervals = min_intervals
        self.max_components = max_components
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _select(self, search: Search) -> Indices:
        self._require(n_iterations=1, width=1, n_start=1, min_intervals=1)
        self.width_ = min(self.width, max(1, search.n_bands - 1))
        intervals = sliding_window_view(search.every_band, self.width_).copy()
        self.frequencies_ = self._walk(search, len(intervals)) / self.n_iterations

        # The unions are nested: bands join in the order of the first interval that holds them.
        first = np.unique(intervals[largest(self.frequencies_)], return_index=True)[1]
        order = np.argsort(first)
        self.interval_counts_ = np.arange(
            min(self.min_intervals, len(intervals)), len(intervals) + 1
        )
        sizes = np.searchsorted(first[order] // self.width_, self.interval_counts_)
        scored, errors = search.errors_of_prefixes(order, np.unique(sizes))
        tried = np.isin(sizes, scored)
        self.interval_counts_, sizes = self.interval_counts_[tried], sizes[tried]
        self.errors_ = errors[np.searchsorted(scored, sizes)]
        best = self.errors_.argmin()
        self.n_intervals_ = int(self.interval_counts_[best])
        return order[: sizes[best]]

    def _walk(self, search: Search, total: int) -> Floats:
        """How many iterations held each interval, which is known by its first band."""
        random, width = np.random.default_rng(self.random_state), self.width_

        def by_importance(intervals: Indices) -> Indices:
            bands = _bands(intervals, width, search.n_bands, True)
            B = search.coefficients_of_all_rows(bands)
            return intervals[largest(_importances(intervals, width, bands, B))]

        # A refused proposal tends to come again.
        error_of_bytes = lru_cache(256)(
            lambda key: search.error(np.frombuffer(key, np.intp).copy())
        )

        def error_of(intervals: Indices) -> float:
            return error_of_bytes(_bands(intervals, width, search.n_bands, True).tobytes())

        held = by_importance(np.sort(random.permutation(total)[: self.n_start]))
        error, counts, stay = error_of(held), np.zeros(total), 0
        for _ in range(self.n_iterations):
            size = min(max(2, round(random.normal(len(held), STEP * len(held)))), total)
            if size != len(held):
                pool = held
                if size > len(held):
                    random.shuffle(outside := _bands(held, 1, total, False))
                    added = outside[: CANDIDATE_FACTOR * (size - len(held))]
                    pool = by_importance(np.sort(np.concatenate([held, added])))
                proposed = error_of(pool[:size])
                if proposed < error or random.random() * proposed < WORSE_ACCEPTANCE * error:
                    counts[held] += stay
                    held, error, stay = by_importance(np.sort(pool[:size])), proposed, 0
            stay += 1
        counts[held] += stay
        return counts


@compiled
def _bands(intervals: Indices, width: int, n_bands: int, inside: bool) -> Indices:
    """Those inside any of the intervals, or outside all, ascending."""
    covered, bands, count = np.zeros(n_bands, np.bool_), np.empty(n_bands, np.intp), 0
    for first in intervals:
        covered[first : first + width] = True
    for band in range(n_bands):
        bands[count] = band
        count += covered[band] == inside
    return bands[:count]


@compiled
def _importances(intervals: Indices, width: int, bands: Indices, B: Floats) -> Floats:
    """Each interval's sum of |b|, where B has a row for each target and a column for each band."""
    weights, sums = np.zeros(bands[-1] + 1), np.zeros(len(intervals))
    for row in B:
        for j, band in enumerate(bands):
            weights[band] += abs(row[j])
    for i, first in enumerate(intervals):
        for band in range(first, first + width):
            sums[i] += weights[band]
    return sums
