"""Absorbance."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from spectraline_models.exported import ExportedTransformer
from spectraline_models.runtime.adapter import DARKEST
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.spectra import Floats


class Absorbance(ExportedTransformer):
    """−log10 of reflectance or transmittance. Values under 10⁻⁶ are clipped, with a warning."""

    def _learn(self, X: Floats) -> list[Operation]:
        return [Operation("absorbance", {})]

    def transform(self, X: ArrayLike) -> Floats:
        values = self._run(X)
        if n_clipped := np.sum(np.asarray(X, dtype=float) < DARKEST):
            warnings.warn(
                f"{n_clipped} values under {DARKEST:g} were clipped; check that the spectra are "
                "reflectance or transmittance.",
                stacklevel=2,
            )
        return values
