"""How strongly single columns follow the target."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from spectraline_models.exported import varying
from spectraline_models.validate.targets import as_columns
from spectraline_schemas.spectra import Floats


def correlations(X: Floats, y: NDArray[Any]) -> Floats:
    """Each column's Pearson r with y; for labels, with the class that it follows best.

    A constant column, or a constant y, gives 0.
    """
    r = _unit_columns(X).T @ _unit_columns(as_columns(y))
    return np.take_along_axis(r, np.abs(r).argmax(axis=1, keepdims=True), axis=1)[:, 0]


def significant_correlation(n_samples: int, level: float = 0.01) -> float:
    """The |r| that chance exceeds with probability `level`: t / √(n − 2 + t²)."""
    if n_samples < 3:
        return 1.0
    t = stdtrit(n_samples - 2, 1 - level / 2)
    return float(t / np.sqrt(n_samples - 2 + t**2))


def _unit_columns(X: Floats) -> Floats:
    centred = X - X.mean(axis=0)
    unit: Floats = centred / np.where(varying(X), np.linalg.norm(centred, axis=0), np.inf)
    return unit
