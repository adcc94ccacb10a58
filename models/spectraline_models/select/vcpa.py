"""Variable combination population analysis (Yun and others 2015, doi:10.1016/j.aca.2014.12.048)."""

import math

import numpy as np
from numpy.typing import NDArray

from spectraline_models.select.base import BandSelector, largest
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices
from spectraline_schemas.errors import InputError

BEST_FRACTION = 0.1
MAX_SURVIVORS = 20


class VCPA(BandSelector):
    """Shrink the spectrum to the bands most common in good random subsets, then try every subset.

    See `BandSelector` for the shared parameters and attributes.

    Parameters
    ----------
    n_subsets : int
        Drawn in each round.
    n_rounds : int
        None are needed when there are no more bands than survivors.
    n_survivors : int
        The bands left after the last round. Each one more doubles the final step.

    Attributes
    ----------
    sizes_, subset_sizes_, errors_ : ndarray of shape (n_rounds,)
        For each round: the bands that it kept, its mean subset size, and its lowest E.
    survivors_ : ndarray of int
    n_evaluations_ : int
    """

    def __init__(
        self,
        n_subsets: int = 1000,
        n_rounds: int = 50,
        n_survivors: int = 14,
        max_components: int = 10,
        n_folds: int = 5,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_subsets = n_subsets
        self.n_rounds = n_rounds
        self.n_survivors = n_survivors
        self.max_components = max_components
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _select(self, search: Search) -> Indices:
        self._require(n_subsets=1, n_rounds=1, n_survivors=2)
        if self.n_survivors > MAX_SURVIVORS:
            raise InputError(
                f"VCPA tries every subset of its survivors, and {self.n_survivors} have too many; "
                f"set n_survivors to at most {MAX_SURVIVORS}."
            )
        random = np.random.default_rng(self.random_state)
        bands = np.flatnonzero(search.live)
        p, survivors = len(bands), self.n_survivors
        n_rounds = self.n_rounds if p > survivors else 0
        self.sizes_ = np.geomspace(p, survivors, n_rounds + 1)[1:].round().astype(np.intp)
        self.subset_sizes_ = np.linspace(math.isqrt(p), survivors / 2, n_rounds).round()
        self.errors_ = np.empty(n_rounds)
        for index, size in enumerate(self.sizes_):
            members = self._draw(random, len(bands), self.subset_sizes_[index])
            errors = search.errors_of_rows(members, bands)
            self.errors_[index] = errors.min()
            errors[members.sum(axis=1) < 2] = np.inf
            best = largest(-errors, math.ceil(BEST_FRACTION * self.n_subsets))
            bands = bands[np.sort(largest(members[best].sum(axis=0), size))]
        self.survivors_ = bands
        members = (np.arange(1, 2 ** len(bands))[:, None] & 1 << np.arange(len(bands))) > 0
        self.n_evaluations_ = n_rounds * self.n_subsets + len(members)
        chosen: Indices = bands[members[search.errors_of_rows(members, bands).argmin()]]
        return chosen

    def _draw(self, random: np.random.Generator, n_bands: int, size: float) -> NDArray[np.bool_]:
        """Subsets (n_subsets, n_bands) of mean `size`, which hold every band equally often."""
        appearances = np.clip(round(size * self.n_subsets / n_bands), 1, self.n_subsets)
        members = np.zeros((self.n_subsets, n_bands), dtype=bool)
        for column in members.T:
            column[random.choice(self.n_subsets, appearances, replace=False, shuffle=False)] = True
        return members
