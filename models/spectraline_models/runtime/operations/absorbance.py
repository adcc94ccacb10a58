"""−log10 of reflectance or transmittance."""

from spectraline_models.runtime.adapter import absorbance
from spectraline_models.runtime.operations import Function


def build() -> Function:
    return absorbance
