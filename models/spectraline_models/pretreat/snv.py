"""Standard normal variate (Barnes, Dhanoa and Lister 1989, doi:10.1366/0003702894202201)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectraline_models.exported import ExportedTransformer
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.spectra import Floats


class SNV(ExportedTransformer):
    """Give each spectrum mean 0 and standard deviation 1. A flat spectrum becomes zeros."""

    def _learn(self, X: Floats) -> list[Operation]:
        return [Operation("snv", {})]

    def flagged(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Which spectra are flat."""
        return np.asarray(~self.transform(X).any(axis=1))
