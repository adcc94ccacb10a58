"""A moving window of weights, with weights of their own for the bands at each end."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats


def build(kernel: Floats, first: Floats, last: Floats) -> Function:
    """Filter spectra with an odd window of w bands.

    `kernel` has shape (w,) or, on an uneven axis, (n_bands − w + 1, w). `first` and `last`, of
    shape (w, w // 2), map the end windows to the bands that no window is centred on.
    """
    width = kernel.shape[-1] if kernel.ndim in (1, 2) else 0
    half = width // 2
    if width % 2 == 0 or not first.shape == last.shape == (width, half):
        raise ValueError("A filter needs an odd window, and weights for half of it at each end.")

    def convolve(X: Floats) -> Floats:
        end = X.shape[1] - half
        filtered: Floats
        if kernel.ndim == 1 and len(X):
            # All rows in one call: a window that spans two rows lands on an end, replaced below.
            filtered = np.correlate(X.ravel(), kernel, "same").reshape(X.shape)
        else:
            filtered = np.empty(X.shape)
            filtered[:, half:end] = np.vecdot(sliding_window_view(X, width, axis=1), kernel)
        filtered[:, :half] = X[:, :width] @ first
        filtered[:, end:] = X[:, -width:] @ last
        return filtered

    return convolve
