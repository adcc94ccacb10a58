"""Scale and shift each band on its own: an affine map with a diagonal matrix."""

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats


def build(factor: Floats, offset: Floats) -> Function:
    """x·factor + offset, both of shape (n_bands,)."""
    if factor.ndim != 1 or factor.shape != offset.shape:
        raise ValueError("Scaling needs one factor and one offset for each band.")
    return lambda X: X * factor + offset
