"""Min-max scaling."""

import numpy as np

from spectraline_models.exported import ExportedTransformer, varying
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.spectra import Floats


class MinMax(ExportedTransformer):
    """Map each band's training range onto [−1, 1], without clipping. A constant band gives 0."""

    def _learn(self, X: Floats) -> list[Operation]:
        low, high = X.min(axis=0), X.max(axis=0)
        factor = 2 / np.where(varying(X), high - low, np.inf)
        return [Operation("scale", {"factor": factor, "offset": -factor * (low + high) / 2})]
