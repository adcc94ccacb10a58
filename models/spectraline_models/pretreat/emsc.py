"""Extended MSC (Martens and Stark 1991, doi:10.1016/0731-7085(91)80188-F)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectraline_models.exported import ExportedTransformer
from spectraline_models.pretreat.detrend import polynomials
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.spectra import Floats


class EMSC(ExportedTransformer):
    """Fit x ≈ b·m + a polynomial, m the mean training spectrum; return (x − polynomial) / b.

    Parameters
    ----------
    order : Degree of the polynomial baseline.
    axis : Band positions. Without them, bands are taken as evenly spaced.

    Attributes
    ----------
    reference_ : The mean training spectrum, shape (n_bands,).
    """

    def __init__(self, order: int = 2, axis: ArrayLike | None = None) -> None:
        self.order = order
        self.axis = axis

    def _learn(self, X: Floats) -> list[Operation]:
        self.reference_ = X.mean(axis=0)
        basis = polynomials(self.axis, X.shape[1], self.order)
        # Only the part of m that no baseline explains tells the scale: b = x·shape / ‖shape‖².
        trend = self.reference_ @ basis
        shape = self.reference_ - basis @ trend
        if shape @ shape <= 1e-24 * np.vecdot(X, X).mean():
            # The mean is a bare baseline, as after centring, so there is no scale to estimate.
            return [Operation("detrend", {"basis": basis})]
        scale = shape / (shape @ shape)
        solver = np.column_stack([scale, basis - np.outer(scale, trend)])
        return [Operation("msc", {"solver": solver, "baselines": basis.T.copy()})]

    def flagged(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Which spectra hold nothing of the reference (b ≈ 0), and so become zeros."""
        return np.asarray(~self.transform(X).any(axis=1))
