"""Singular entropy: how evenly a stretch of spectrum spreads over its Hankel matrix's ranks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats

MAX_LENGTH = 4096
"""Bands in one range: the work grows with their cube."""


def build(ranges: NDArray[np.intp], n_terms: NDArray[np.intp]) -> Function:
    """One entropy for each row (start, stop) of `ranges`. `n_terms` 0 sums every term."""
    spans, terms = ranges.tolist(), int(n_terms.item())
    if ranges.ndim != 2 or ranges.dtype.kind not in "iu" or not spans or terms < 0:
        raise ValueError("Singular entropy needs ranges of bands, and a count of terms from 0.")
    if not all(0 <= start < stop <= start + MAX_LENGTH for start, stop in spans):
        raise ValueError(f"Each range of a singular entropy must hold 1 to {MAX_LENGTH} bands.")
    return lambda X: np.column_stack([entropy(X[:, a:b], terms or None) for a, b in spans])


def entropy(Z: Floats, n_terms: int | None = None) -> Floats:
    """−Σ s ln s for each row z, where s = σ/Σσ are the singular values' shares of Hᵢⱼ = zᵢ₊ⱼ."""
    finite = np.isfinite(Z).all(axis=1)
    Z = np.where(finite[:, None], Z, 0).astype(np.float64, copy=False)
    hankel = sliding_window_view(Z, min(Z.shape[1] - Z.shape[1] // 2 + 1, Z.shape[1]), axis=1)
    sigma = np.linalg.svdvals(hankel)
    shares = sigma[:, :n_terms] / np.maximum(sigma.sum(axis=1, keepdims=True), 1e-300)
    return np.where(finite, -np.vecdot(shares, np.log(np.maximum(shares, 1e-300))), np.nan)
