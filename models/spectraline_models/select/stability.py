"""How much a selector's answer depends on its random numbers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.utils.validation import check_X_y, has_fit_parameter

from spectraline_models.select.base import BandSelector, largest
from spectraline_models.select.cars import CARS
from spectraline_models.select.parallel import seeds, share
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats


@dataclass(frozen=True, eq=False)
class Stability:
    """The outcome of running one selector many times on the same rows."""

    supports: NDArray[np.bool_]
    """The bands that each repeat chose, shape (n_repeats, n_bands)."""
    errors: Floats
    """Each repeat's lowest PLS RMSECV, which is optimistic: the selector saw those rows."""

    @property
    def frequencies(self) -> Floats:
        """The share of repeats that chose each band."""
        return self.supports.mean(axis=0)

    @property
    def sizes(self) -> Indices:
        return self.supports.sum(axis=1)

    @property
    def jaccard(self) -> float:
        """Intersection over union, averaged over pairs of repeats: 1 if all agree."""
        return float(1 - pdist(self.supports, "jaccard").mean())


def stability(
    selector: Any,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    n_repeats: int = 50,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
) -> Stability:
    """Refit `selector`, ours or any of scikit-learn's kind, on independent random streams."""
    if n_repeats < 2:
        raise InputError(f"Stability needs at least 2 repeats, not {n_repeats}.")
    spectra, target = check_X_y(X, y, dtype=np.float64)
    names = None if groups is None else np.asarray(groups)
    parameters = selector.get_params()
    seeded = [name for name in parameters if name.endswith("random_state")]
    alone = {name: 1 for name in parameters if name.endswith("n_jobs")}
    extra = {"groups": names} if has_fit_parameter(selector, "groups") else {}

    def repeat(seed: int) -> NDArray[np.bool_]:
        copy = clone(selector).set_params(**alone, **dict.fromkeys(seeded, seed))
        support: NDArray[np.bool_] = copy.fit(spectra, target, **extra).get_support()
        return support

    streams = seeds(np.random.default_rng(random_state), n_repeats)
    supports = np.array(share(repeat, streams, n_jobs) if seeded else [repeat(0)] * n_repeats)
    scoring = {
        name: parameters[name] for name in ("n_folds", "max_components") if name in parameters
    }
    search = Search(spectra, target, names, n_jobs=n_jobs, **scoring)
    return Stability(supports, search.errors_of_rows(supports, search.every_band))


class MostFrequentBands(BandSelector):
    """Keep the bands that a selector chooses most often over repeated runs.

    These are often neighbours that stand in for one another, and may predict worse than one run's
    bands. See `BandSelector` for the shared parameters and attributes.

    Parameters
    ----------
    selector : selector or None
        By default `CARS`.
    n_repeats : int
    n_bands : int or None
        None takes the median size of the repeats.

    Attributes
    ----------
    stability_ : Stability
    """

    def __init__(
        self,
        selector: Any = None,
        n_repeats: int = 50,
        n_bands: int | None = None,
        max_components: int = 10,
        n_folds: int = 5,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.selector = selector
        self.n_repeats = n_repeats
        self.n_bands = n_bands
        self.max_components = max_components
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _select(self, search: Search) -> Indices:
        if self.n_bands is not None:
            self._require(n_bands=1)
        self.stability_ = stability(
            CARS() if self.selector is None else self.selector,
            search.X + search.means,
            search.y,
            search.groups,
            self.n_repeats,
            self.random_state,
            self.n_jobs,
        )
        count = self.n_bands or math.ceil(np.median(self.stability_.sizes))
        return largest(self.stability_.frequencies, count)
