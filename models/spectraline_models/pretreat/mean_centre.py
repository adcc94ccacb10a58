"""Mean centring."""

import numpy as np

from spectraline_models.exported import ExportedTransformer
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.spectra import Floats


class MeanCentre(ExportedTransformer):
    """Subtract each band's training mean, which is kept as `mean_`."""

    def _learn(self, X: Floats) -> list[Operation]:
        self.mean_ = X.mean(axis=0)
        return [Operation("scale", {"factor": np.ones(X.shape[1]), "offset": -self.mean_})]
