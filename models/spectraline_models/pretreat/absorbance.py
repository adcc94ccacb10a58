"""Absorbance."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from spectraline_models.exported import DataWarning, ExportedTransformer
from spectraline_models.runtime.adapter import DARKEST
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.spectra import Floats


class Absorbance(ExportedTransformer):
    """−log10 of reflectance or transmittance. Values under 10⁻⁶ are clipped, with a warning."""

    def _learn(self, X: Floats) -> list[Operation]:
        return [Operation("absorbance", {})]

    def transform(self, X: ArrayLike) -> Floats:
        values = self._run(X)
        if np.any(np.asarray(X, dtype=float) < DARKEST):
            warnings.warn(
                f"Values under {DARKEST:g} were clipped for absorbance; check that the spectra "
                "are reflectance or transmittance.",
                DataWarning,
                stacklevel=2,
            )
        return values
