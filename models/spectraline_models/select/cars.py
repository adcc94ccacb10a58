"""Competitive adaptive reweighted sampling (Li and others 2009, doi:10.1016/j.aca.2009.06.046)."""

import numpy as np

from spectraline_models.select.base import BandSelector, largest
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices

ROW_FRACTION = 0.9


def schedule(n_bands: int, n_runs: int) -> Indices:
    """The most bands that each run may hold: falling exponentially from all of them to 2."""
    return np.geomspace(n_bands, min(2, n_bands), n_runs).round().astype(np.intp)


class CARS(BandSelector):
    """Let bands compete by the size of their PLS coefficients, and keep the run of lowest E.

    See `BandSelector` for the shared parameters and attributes.

    Parameters
    ----------
    n_runs : int
        The search ends sooner if fewer than two bands remain.

    Attributes
    ----------
    sizes_, errors_ : ndarray of shape (n_runs,)
        Each run's number of bands, and their E.
    coefficient_paths_ : ndarray of shape (n_runs, n_bands)
        With several classes, the coefficients of the first.
    best_run_ : int
        Counted from 1.
    """

    def __init__(
        self,
        n_runs: int = 50,
        max_components: int = 10,
        n_folds: int = 5,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_runs = n_runs
        self.max_components = max_components
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _select(self, search: Search) -> Indices:
        self._require(n_runs=2)
        random = np.random.default_rng(self.random_state)
        bands = np.flatnonzero(search.live)
        ceilings = schedule(len(bands), self.n_runs)
        subsets = []
        paths = np.zeros((self.n_runs, search.n_bands))
        for path, ceiling in zip(paths, [*ceilings[1:], 0], strict=True):
            subsets.append(bands)
            B = search.coefficients(bands, search.random_rows(random, ROW_FRACTION)[None])[0]
            path[bands] = B[0]
            weights = np.abs(B).sum(axis=0)
            weights[largest(weights)[ceiling:]] = 0
            if weights.any():
                bands = bands[random.multinomial(ceilings[0], weights / weights.sum()) > 0]
            if len(bands) < 2:
                break
        self.coefficient_paths_ = paths[: len(subsets)]
        self.sizes_ = np.array([len(bands) for bands in subsets])
        self.errors_ = search.errors(subsets)
        self.best_run_ = int(self.errors_.argmin()) + 1
        return subsets[self.best_run_ - 1]
