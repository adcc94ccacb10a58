"""Monte Carlo UVE (Cai, Li and Shao 2008, doi:10.1016/j.chemolab.2007.10.001)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spectraline_models.select.base import largest
from spectraline_models.select.search import Search
from spectraline_models.select.uve import UVEFamily, reliability
from spectraline_models.validate.folds import Indices

ROW_FRACTION = 0.75


class MonteCarloUVE(UVEFamily):
    """Rank bands by their reliability over random subsets of rows, and keep the count of lowest E.

    See `UVEFamily` and `BandSelector` for the rest.

    Parameters
    ----------
    n_runs : int
        Fits, each on three quarters of the rows or groups.

    Attributes
    ----------
    reliability_ : ndarray of shape (n_targets, n_bands)
    sizes_, errors_ : ndarray
        The band counts tried, and E of each.
    """

    def __init__(
        self,
        n_runs: int = 1000,
        n_components: int | None = None,
        class_order: Sequence[Any] | None = None,
        max_components: int = 10,
        n_folds: int = 5,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_runs = n_runs
        self.n_components = n_components
        self.class_order = class_order
        self.max_components = max_components
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _select(self, search: Search) -> Indices:
        self._require(n_runs=2)
        search = self._regression(search)
        random = np.random.default_rng(self.random_state)
        rows = np.array([search.random_rows(random, ROW_FRACTION) for _ in range(self.n_runs)])
        B = search.coefficients(search.every_band, rows, self.n_components_)
        self.reliability_ = reliability(B)
        order = largest(np.abs(self.reliability_).max(axis=0))
        order = order[search.live[order]]
        self.sizes_, self.errors_ = search.errors_of_prefixes(order, np.arange(len(order)) + 1)
        return order[: self.sizes_[self.errors_.argmin()]]
