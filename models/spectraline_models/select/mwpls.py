"""Moving window PLS (Jiang and others 2002, doi:10.1021/ac011177u)."""

import numpy as np

from spectraline_models.select.intervals import IntervalSelector
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices
from spectraline_schemas.errors import InputError


class MWPLS(IntervalSelector):
    """Centre a window on every band, and keep the window of lowest E.

    See `IntervalSelector` for the shared parameters and attributes.

    Parameters
    ----------
    width : int
        An odd number of bands. Windows are cut short at the ends of the spectrum.

    Attributes
    ----------
    centre_ : int
        The band in the middle of the chosen window.
    """

    def __init__(
        self,
        width: int = 21,
        max_components: int = 10,
        n_folds: int = 5,
        n_jobs: int | None = -1,
    ) -> None:
        self.width = width
        self.max_components = max_components
        self.n_folds = n_folds
        self.n_jobs = n_jobs

    def _select(self, search: Search) -> Indices:
        self._require(width=1)
        if self.width % 2 == 0:
            raise InputError(f"A window of {self.width} bands has no centre; give an odd width.")
        half = self.width // 2
        windows = np.add.outer(search.every_band, [-half, half + 1]).clip(0, search.n_bands)
        self.centre_, bands = self._best_of(search, windows[:, None])
        return bands
