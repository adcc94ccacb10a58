"""Detrending (Barnes, Dhanoa and Lister 1989, doi:10.1366/0003702894202201)."""

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import ArrayLike

from spectraline_models.exported import ExportedTransformer, positions
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats

MAX_ORDER = 20


class Detrend(ExportedTransformer):
    """Subtract from each spectrum its least-squares polynomial.

    Parameters
    ----------
    order : Degree of the polynomial.
    axis : Band positions. Without them, bands are taken as evenly spaced.
    """

    def __init__(self, order: int = 2, axis: ArrayLike | None = None) -> None:
        self.order = order
        self.axis = axis

    def _learn(self, X: Floats) -> list[Operation]:
        return [Operation("detrend", {"basis": polynomials(self.axis, X.shape[1], self.order)})]


def polynomials(axis: ArrayLike | None, n_bands: int, order: int) -> Floats:
    """Orthonormal columns that span the polynomials up to `order` over the bands."""
    if not 0 <= order <= MAX_ORDER:
        raise InputError(f"A baseline's order must be from 0 to {MAX_ORDER}, not {order}.")
    bands = positions(axis, n_bands)
    return np.linalg.qr(legvander(np.interp(bands, bands[[0, -1]], [-1, 1]), order)).Q
