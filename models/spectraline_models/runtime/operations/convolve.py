"""A moving window of weights, with weights of their own for the bands at each end."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats

STRETCH = 32
"""Bands that are filtered together."""


def build(kernel: Floats, first: Floats, last: Floats) -> Function:
    """Filter spectra with an odd window of w bands.

    `kernel` has shape (w,) or, on an uneven axis, (n_bands − w + 1, w). `first` and `last`, of
    shape (w, w // 2), map the end windows to the bands that no window is centred on.
    """
    width = kernel.shape[-1] if kernel.ndim in (1, 2) else 0
    half = width // 2
    if width % 2 == 0 or not first.shape == last.shape == (width, half):
        raise ValueError("A filter needs an odd window, and weights for half of it at each end.")
    banded = np.zeros((STRETCH + width - 1, STRETCH))
    for band in range(STRETCH if kernel.ndim == 1 else 0):
        banded[band : band + width, band] = kernel

    def convolve(X: Floats) -> Floats:
        end = X.shape[1] - half
        if kernel.ndim == 1:
            filtered = _filter_stretches(X, banded, half)
        else:
            filtered = np.empty(X.shape)
            filtered[:, half:end] = np.vecdot(sliding_window_view(X, width, axis=1), kernel)
        filtered[:, :half] = X[:, :width] @ first
        filtered[:, end:] = X[:, -width:] @ last
        return filtered

    return convolve


def _filter_stretches(X: Floats, banded: Floats, half: int) -> Floats:
    """One matrix product over overlapping stretches, which takes half the time of `correlate`."""
    n_rows, n_bands = X.shape
    count = -(-n_bands // STRETCH)
    padded = np.zeros((n_rows, count * STRETCH + 2 * half))
    padded[:, half : half + n_bands] = X
    strides = padded.strides[0], STRETCH * padded.itemsize, padded.itemsize
    stretches = np.ndarray((n_rows, count, len(banded)), padded.dtype, padded, 0, strides)
    filtered: Floats = stretches.reshape(-1, len(banded)).dot(banded)
    return filtered.reshape(n_rows, count * STRETCH)[:, :n_bands]
