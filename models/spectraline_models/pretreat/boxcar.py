"""Boxcar smoothing, as spectrometers' own software does it."""

import numpy as np

from spectraline_models.exported import ExportedTransformer
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats


class Boxcar(ExportedTransformer):
    """Replace each band by the mean of an odd `window` of bands, truncated at the ends."""

    def __init__(self, window: int = 5) -> None:
        self.window = window

    def _learn(self, X: Floats) -> list[Operation]:
        if self.window < 1 or self.window % 2 == 0:
            raise InputError(f"A boxcar's window must be odd and positive, not {self.window}.")
        half, n_bands = self.window // 2, X.shape[1]
        bands = np.arange(min(self.window, n_bands))
        inside = np.abs(bands[:, None] - bands) <= half
        weights = inside / inside.sum(axis=0)
        if self.window > n_bands:
            return [Operation("affine", {"weights": weights, "offset": np.zeros(n_bands)})]
        arrays = {
            "kernel": weights[:, half],
            "first": weights[:, :half],
            "last": weights[:, half + 1 :],
        }
        return [Operation("convolve", arrays)]
