"""Smoothing and derivatives (Savitzky and Golay 1964, doi:10.1021/ac60214a047)."""

from math import factorial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from spectraline_models.exported import ExportedTransformer, positions
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats

EVEN = 0.02
"""Steps within this share of their mean count as even: files round their band positions."""


class SavitzkyGolay(ExportedTransformer):
    """Replace each band by the value, or a derivative, of a polynomial fitted around it.

    The bands at each end use the end window's polynomial. On an evenly spaced axis this is a
    convolution; on any other, each window is fitted at its own positions.

    Parameters
    ----------
    window : Bands in each fit, an odd number. By default 11, or as many as a shorter spectrum has.
    order : Degree of the polynomial.
    derivative : 0 smooths; 1 and 2 give the first and second derivative.
    axis : Band positions. Derivatives are per unit of the axis or, without one, per band.

    Attributes
    ----------
    window_ : The window in use.
    """

    def __init__(
        self,
        window: int | None = None,
        order: int = 2,
        derivative: int = 0,
        axis: ArrayLike | None = None,
    ) -> None:
        self.window = window
        self.order = order
        self.derivative = derivative
        self.axis = axis

    def _learn(self, X: Floats) -> list[Operation]:
        n_bands = X.shape[1]
        window = 11 if self.window is None else self.window
        if window % 2 == 0 or not 0 <= self.derivative <= self.order < window:
            raise InputError(
                "Savitzky-Golay needs an odd window and derivative ≤ order < window, but has "
                f"derivative {self.derivative}, order {self.order} and window {window}."
            )
        if window > n_bands:
            window = n_bands - 1 + n_bands % 2
            if self.window is not None or window <= self.derivative:
                raise InputError(
                    f"A Savitzky-Golay window of {self.window or 11} does not fit {n_bands} bands; "
                    "choose a narrower window or keep more bands."
                )
        self.window_ = window
        bands = positions(self.axis, n_bands)
        steps = np.diff(bands)
        if n_bands == 1 or np.ptp(steps) <= 2 * EVEN * steps.mean():
            bands = np.linspace(bands[0], bands[-1], n_bands)[:window]
        windows, half = sliding_window_view(bands, window), window // 2
        kernel = self._weights(windows - windows[:, half, None])
        arrays = {
            "kernel": kernel[0] if len(kernel) == 1 else kernel,
            "first": self._weights(windows[0] - windows[0, :half, None]).T,
            "last": self._weights(windows[-1] - windows[-1, half + 1 :, None]).T,
        }
        return [Operation("convolve", arrays)]

    def _weights(self, offsets: Floats) -> Floats:
        """For each row of positions, the weights that give the fit's derivative at 0."""
        unit = np.abs(offsets).max(initial=0) or 1.0
        powers = (offsets / unit)[..., None] ** np.arange(min(self.order + 1, offsets.shape[1]))
        d = self.derivative
        weights: Floats = np.linalg.pinv(powers)[:, d] * (factorial(d) / unit**d)
        return weights
