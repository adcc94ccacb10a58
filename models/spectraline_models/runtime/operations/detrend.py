"""Remove from each spectrum the part that a few baseline shapes explain."""

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats


def build(basis: Floats) -> Function:
    """x − (x·basis)·basisᵀ, for orthonormal columns of shape (n_bands, k)."""
    if basis.ndim != 2:
        raise ValueError("Detrending needs a matrix of baseline shapes.")
    return lambda X: X - X.dot(basis).dot(basis.T)
