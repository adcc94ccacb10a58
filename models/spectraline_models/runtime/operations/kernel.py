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
    root = float(gamma.item()) ** 0.5
    scaled = (support - centre) * root
    cross = np.ascontiguousarray(2 * scaled.T)
    squares = np.vecdot(scaled, scaled)[None]

    def kernel(X: Floats) -> Floats:
        X = (X - centre) * root
        exponent = X.dot(cross)
        exponent -= squares
        exponent -= np.vecdot(X, X)[:, None]
        sums: Floats = np.exp(exponent, out=exponent).dot(weights) + offset
        return sums

    return kernel
