"""Resampling onto other band positions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from spectraline_models.exported import ExportedTransformer, positions
from spectraline_models.runtime.adapter import interpolation
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.errors import InputError
from spectraline_schemas.limits import MAX_BANDS
from spectraline_schemas.spectra import Floats


class Resample(ExportedTransformer):
    """Interpolate linearly. It never extrapolates.

    Parameters
    ----------
    step : The spacing of the new bands, from the first old one on. By default the mean spacing.
    onto : The new positions themselves, instead.
    axis : The old positions.

    Attributes
    ----------
    axis_ : The new positions.
    """

    def __init__(
        self,
        step: float | None = None,
        onto: Sequence[float] | None = None,
        axis: ArrayLike | None = None,
    ) -> None:
        self.step = step
        self.onto = onto
        self.axis = axis

    def _learn(self, X: Floats) -> list[Operation]:
        old = positions(self.axis, X.shape[1])
        first, last = old[0], old[-1]
        if self.onto is not None:
            self.axis_ = positions(self.onto, np.size(self.onto))
        elif self.step is None:
            self.axis_ = np.linspace(first, last, len(old))
        elif self.step * MAX_BANDS > last - first:
            steps = np.arange(int((last - first) / self.step + 1e-9) + 1)
            self.axis_ = np.minimum(first + self.step * steps, last)
        else:
            raise InputError(f"A step of {self.step:g} makes too many bands; choose a larger one.")
        if not (self.axis_.size and first <= self.axis_[0] and self.axis_[-1] <= last):
            raise InputError(f"The spectra cover only {first:g} to {last:g}; resample inside that.")
        below, weight = interpolation(old, self.axis_)
        return [Operation("interpolate", {"below": below, "weight": weight})]
