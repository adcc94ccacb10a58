"""Synergy interval PLS (Nørgaard and others 2000, doi:10.1366/0003702001949500)."""

import math
from itertools import combinations, pairwise

import numpy as np

from spectraline_models.select.intervals import IntervalSelector, interval_edges
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices
from spectraline_schemas.errors import InputError

MAX_COMBINATIONS = 1_000_000


class SiPLS(IntervalSelector):
    """Cut the spectrum into equal intervals, and keep the combination of lowest E.

    See `IntervalSelector` for the shared parameters and attributes.

    Parameters
    ----------
    n_intervals : int
    n_combined : int
        Intervals in a combination, usually 2, 3 or 4.
    min_width : int
        A short spectrum gets fewer intervals, so that each holds this many bands.

    Attributes
    ----------
    edges_ : ndarray of shape (n_intervals + 1,)
    combinations_ : ndarray of shape (n_combinations, n_combined)
        The intervals behind each of `errors_`, counted from 0.
    intervals_ : tuple of int
        The chosen combination.
    """

    def __init__(
        self,
        n_intervals: int = 20,
        n_combined: int = 4,
        min_width: int = 1,
        max_components: int = 10,
        n_folds: int = 5,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_intervals = n_intervals
        self.n_combined = n_combined
        self.min_width = min_width
        self.max_components = max_components
        self.n_folds = n_folds
        self.n_jobs = n_jobs

    def _select(self, search: Search) -> Indices:
        self._require(n_intervals=1, n_combined=1, min_width=1)
        most = max(1, search.n_bands // self.min_width)
        self.edges_ = interval_edges(search.n_bands, min(self.n_intervals, most))
        ranges = np.array(list(pairwise(self.edges_)))
        n_combined = min(self.n_combined, len(ranges))
        if math.comb(len(ranges), n_combined) > MAX_COMBINATIONS:
            raise InputError(
                f"{n_combined} of {len(ranges)} intervals make more than {MAX_COMBINATIONS:,} "
                "combinations; lower n_intervals or n_combined."
            )
        self.combinations_ = np.array(list(combinations(range(len(ranges)), n_combined)))
        best, bands = self._best_of(search, ranges[self.combinations_])
        self.intervals_ = tuple(self.combinations_[best].tolist())
        return bands
