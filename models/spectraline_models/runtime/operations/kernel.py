"""A weighted sum of Gaussian (RBF) kernels: kernel ridge, and support vector machines."""

import numpy as np

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats


def build(support: Floats, gamma: Floats, weights: Floats, offset: Floats) -> Function:
    """Σᵢ weightsᵢ·exp(−γ‖x − supportᵢ‖²) + offset.

    Shapes: `support` (m, n_inputs), `gamma` one number, `weights` (m, n_outputs) and
    `offset` (n_outputs,).
    """
    if not support.ndim == weights.ndim == 2 or len(support) != len(weights):
        raise ValueError("A kernel needs one row of weights for each support vector.")
    if gamma.size != 1 or not gamma.item() > 0 or offset.shape != weights.shape[1:]:
        raise ValueError("A kernel needs one positive gamma, and one offset for each output.")
    # ‖x − s‖² = ‖x‖² − 2x·s + ‖s‖² keeps its digits only near the origin, so move there.
    centre = support.sum(axis=0, dtype=np.float64, keepdims=True) / max(len(support), 1)
    width, moved = float(gamma.item()), support - centre
    cross = np.ascontiguousarray(2 * width * moved.T)
    # Rows rather than vectors, since NumPy adds equal shapes sooner than it broadcasts.
    squares, offset = width * np.vecdot(moved, moved)[None], offset[None]

    def kernel(X: Floats) -> Floats:
        X = X - centre
        exponent = X.dot(cross)
        exponent -= squares
        exponent -= width * (float(X[0].dot(X[0])) if len(X) == 1 else np.vecdot(X, X)[:, None])
        sums: Floats = np.exp(exponent, exponent).dot(weights)
        sums += offset
        return sums

    return kernel
