"""An affine map from bands to bands that differs from a scaling in only a few directions."""

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats


def build(factor: Floats, left: Floats, right: Floats, offset: Floats) -> Function:
    """x·factor + (x·left)·right + offset, for `left` (n_bands, k) and `right` (k, n_bands)."""
    return lambda X: X * factor + X.dot(left).dot(right) + offset
