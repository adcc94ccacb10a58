"""Interval PLS (Nørgaard and others 2000, doi:10.1366/0003702001949500)."""

from itertools import pairwise

import numpy as np

from spectraline_models.select.intervals import IntervalSelector, interval_edges
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices


class IPLS(IntervalSelector):
    """Cut the spectrum into equal intervals, and keep the one of lowest E.

    See `IntervalSelector` for the shared parameters and attributes.

    Parameters
    ----------
    n_intervals : int
        At most one for each band.

    Attributes
    ----------
    edges_ : ndarray of shape (n_intervals + 1,)
    interval_ : int
        The chosen interval, counted from 0.
    """

    def __init__(
        self,
        n_intervals: int = 20,
        max_components: int = 10,
        n_folds: int = 5,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_intervals = n_intervals
        self.max_components = max_components
        self.n_folds = n_folds
        self.n_jobs = n_jobs

    def _select(self, search: Search) -> Indices:
        self._require(n_intervals=1)
        self.edges_ = interval_edges(search.n_bands, self.n_intervals)
        self.interval_, bands = self._best_of(
            search, np.array(list(pairwise(self.edges_)))[:, None]
        )
        return bands
