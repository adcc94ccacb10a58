"""xB + c: every linear step, and any run of them folded together."""

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats


def build(weights: Floats, offset: Floats) -> Function:
    """`weights` has shape (n_inputs, n_outputs), and `offset` (n_outputs,)."""
    return lambda X: X @ weights + offset
