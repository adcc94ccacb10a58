"""Consensus UVE, as Wang, Li and Duan (2016) used it to grade eggs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_models.select.parallel import seeds, share
from spectraline_models.select.search import Search
from spectraline_models.select.uve import UVEFamily, eliminate
from spectraline_models.validate.folds import Indices
from spectraline_schemas.spectra import Floats


class ConsensusUVE(UVEFamily):
    """Run UVE on many random halves of the rows, and keep the bands that enough runs chose.

    Cross-validation sets how many are enough: by PLS-DA accuracy for classes, and otherwise by E.
    If no run chooses a band it warns, and keeps all. See `UVEFamily` and `BandSelector`.

    Parameters
    ----------
    n_runs : int
    max_segments : int
        As in `UVE`.

    Attributes
    ----------
    counts_ : ndarray of shape (n_bands,)
        How many runs chose each band.
    thresholds_, scores_ : ndarray
        Each distinct count, descending, and the score of the bands that reach it.
    scoring_ : "accuracy" or "rmsecv"
    threshold_ : int
        The best of `thresholds_`, or 0 if there are none. A tie goes to the higher.
    informative_ : bool
    """

    scores_: Floats

    def __init__(
        self,
        n_runs: int = 200,
        n_components: int | None = None,
        class_order: Sequence[Any] | None = None,
        max_segments: int = 250,
        max_components: int = 10,
        n_folds: int = 10,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_runs = n_runs
        self.n_components = n_components
        self.class_order = class_order
        self.max_segments = max_segments
        self.max_components = max_components
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _select(self, search: Search) -> Indices:
        self._require(n_runs=1, max_segments=2)
        run = partial(_run_on_half, self._regression(search), self.n_components_, self.max_segments)
        streams = seeds(np.random.default_rng(self.random_state), self.n_runs)
        cost = self.n_runs * search.n_rows * search.X.size * self.n_components_
        self.counts_ = np.sum(share(run, streams, self.n_jobs, cost), axis=0)
        self.thresholds_ = np.unique(self.counts_[self.counts_ > 0])[::-1]
        self.scoring_ = "accuracy" if search.has_classes else "rmsecv"
        self.informative_ = bool(self.thresholds_.size)
        if not self.informative_:
            self.scores_, self.threshold_ = np.empty(0), 0
            return self._keep_all(search)
        subsets = [np.flatnonzero(self.counts_ >= threshold) for threshold in self.thresholds_]
        if search.has_classes:
            self.scores_ = np.array([search.accuracy(bands) for bands in subsets])
            best = self.scores_.argmax()
        else:
            self.scores_ = search.errors(subsets)
            best = self.scores_.argmin()
        self.threshold_ = int(self.thresholds_[best])
        return subsets[best]


def _run_on_half(
    search: Search, n_components: int, max_segments: int, seed: int
) -> NDArray[np.bool_]:
    random = np.random.default_rng(seed)
    rows = search.random_rows(random, 0.5)
    segments = np.unique(search.codes[rows], return_inverse=True)[1] % max_segments
    return eliminate(search.X[rows], search.y[rows], segments, n_components, random, 1).kept
