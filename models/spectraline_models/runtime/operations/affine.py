"""xB + c: every linear step, and any run of them folded together."""

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats


def build(weights: Floats, offset: Floats) -> Function:
    """`weights` has shape (n_inputs, n_outputs), and `offset` (n_outputs,)."""
    row = offset[None]  # For one item, `dot` and equal shapes halve the time of `@` and `+`.
    return lambda X: X.dot(weights) + row
