"""Correction by a dark and a white reference."""

from collections.abc import Sequence

import numpy as np

from spectraline_models.exported import ExportedTransformer
from spectraline_models.runtime.adapter import correction
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats


class DarkWhite(ExportedTransformer):
    """(counts − dark) / (white − dark). Each reference is a spectrum, or one number.

    Attributes
    ----------
    dead_ : For each band, whether white is no brighter than dark. Such a band gives 0.
    """

    def __init__(
        self, dark: float | Sequence[float] = 0.0, white: float | Sequence[float] = 1.0
    ) -> None:
        self.dark = dark
        self.white = white

    def _learn(self, X: Floats) -> list[Operation]:
        n_bands = X.shape[1]
        if not {np.shape(self.dark), np.shape(self.white)} <= {(), (n_bands,)}:
            raise InputError(f"The references must have the spectra's {n_bands} bands.")
        dark, white = (np.full(n_bands, value, dtype=float) for value in (self.dark, self.white))
        line = correction(dark, white)(np.array([dark + 1, np.zeros(n_bands)]))
        self.dead_ = ~np.isfinite(line).all(axis=0)
        if self.dead_.all():
            raise InputError("White is nowhere brighter than dark; are the references swapped?")
        factor, offset = np.where(self.dead_, 0, line)
        return [Operation("scale", {"factor": factor, "offset": offset})]
