"""The pretreatments that `auto` tries. Each is one view of the spectra."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from spectraline_models.pretreat.savitzky_golay import SavitzkyGolay
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.spectra import Floats

FEWEST_BANDS = 12
"""With fewer, the columns are separate channels, and neither filters nor SNV make sense."""
NOISY = 3.0
"""An end with this many times the median band's noise is cut off."""
BLOCK_ROWS = 512


class View(NamedTuple):
    """In order: trimming, absorbance, SNV, a derivative, SNV and scaling. Each is optional."""

    absorbance: bool = False
    snv_first: bool = False
    derivative: int = 0
    window: int = 0
    snv_last: bool = False
    scaled: bool = False
    """Every band to the same variance."""
    trim: tuple[int, int] | None = None

    @classmethod
    def parse(cls, text: str, n_bands: int, trim: tuple[int, int] | None) -> View:
        """A view such as "log snv d1-wide". Windows grow with the number of bands."""
        words = text.split()
        view = cls(
            "log" in words, scaled="scaled" in words, trim=None if "whole" in words else trim
        )
        if n_bands < FEWEST_BANDS:
            return view
        windows = {
            "narrow": max(n_bands // 90, 5),
            "medium": max(n_bands // 40, 9),
            "wide": max(n_bands // 18, 17),
        }
        for word in words:
            if word == "snv":
                view = (
                    view._replace(snv_last=True) if view.window else view._replace(snv_first=True)
                )
            elif word.startswith("d"):
                window = min(windows[word[3:]], n_bands - 1) | 1
                view = view._replace(derivative=int(word[1]), window=window)
        return view

    def __str__(self) -> str:
        ordinal = ("smoothing", "first derivative", "second derivative")[self.derivative]
        names = (
            "noisy ends cut" * bool(self.trim),
            "absorbance" * self.absorbance,
            "SNV" * self.snv_first,
            f"{ordinal} ({self.window})" * bool(self.window),
            "SNV" * self.snv_last,
            "autoscaling" * self.scaled,
        )
        return " → ".join(filter(None, names)) or "no pretreatment"

    @property
    def base(self) -> View:
        """The view without a closing filter and scaling, which fold into the step that follows."""
        if self.snv_last:
            return self._replace(scaled=False)
        return View(self.absorbance, self.snv_first, trim=self.trim)

    def operations(self) -> list[Operation]:
        return [
            *([Operation("take", {"indices": np.arange(*self.trim)})] if self.trim else []),
            *[Operation("absorbance", {})] * self.absorbance,
            *[Operation("snv", {})] * self.snv_first,
            *(_filter(self.derivative, self.window) if self.window else []),
            *[Operation("snv", {})] * self.snv_last,
        ]

    def __call__(self, X: Floats) -> Floats:
        """The pretreated spectra, as a new array."""
        functions = [operation.build() for operation in self.operations()]
        result = np.empty((len(X), len(range(*self.trim)) if self.trim else X.shape[1]))
        for start in range(0, len(X), BLOCK_ROWS):
            block: Floats = X[start : start + BLOCK_ROWS].astype(np.float64)
            for function in functions:
                block = function(block)
            result[start : start + BLOCK_ROWS] = block
        return result

    def standardised(self, X: Floats) -> tuple[Floats, Floats, Floats]:
        """Z = (pretreated − mean) / size, with a mean ‖z‖² of 1; and that mean and size."""
        Z = self(X)
        mean = Z.mean(axis=0)
        Z -= mean
        variances = np.einsum("ij,ij->j", Z, Z) / len(Z)
        if variances.sum() <= 1e-24 * (mean @ mean):  # Only rounding error is left.
            return 0 * Z, mean, np.ones(len(mean))
        size = np.sqrt(variances + 1e-3 * variances.mean()) if self.scaled else np.ones(len(mean))
        size *= np.sqrt(np.sum(variances / size**2))
        Z /= size
        return Z, mean, size


def quiet_range(X: Floats) -> tuple[int, int] | None:
    """Where the bands start and stop without the detector's noisy ends, if it has any."""
    if X.shape[1] < 4 * FEWEST_BANDS:
        return None
    # Fourth differences leave little of a band's shape, and mostly noise.
    roughness = np.diff(X - X.mean(axis=0), 4, axis=1).std(axis=0)
    noise = median_filter(np.pad(roughness, 2, "edge"), max(X.shape[1] // 40, 5), mode="mirror")
    quiet = np.flatnonzero(noise <= NOISY * np.median(noise))
    start, stop = int(quiet[0]), int(quiet[-1]) + 1
    return (start, stop) if stop - start < 0.98 * X.shape[1] else None


@lru_cache
def _filter(derivative: int, window: int) -> list[Operation]:
    return SavitzkyGolay(window, 2, derivative).fit(np.zeros((1, window))).export()
