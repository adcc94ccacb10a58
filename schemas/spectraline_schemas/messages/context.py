"""What is described once and then named by its hash: axes, references and models."""

from functools import cached_property
from itertools import pairwise
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat

from spectraline_schemas import codec
from spectraline_schemas.fields import Digest, Nanoseconds, Text
from spectraline_schemas.limits import MAX_BANDS
from spectraline_schemas.messages.base import BinaryMessage, Message
from spectraline_schemas.spectra import AxisUnit, Quantity

type Bands = Annotated[list[FiniteFloat], Field(min_length=1, max_length=MAX_BANDS)]


def _check_ascending(positions: list[float]) -> list[float]:
    if any(a >= b for a, b in pairwise(positions)):
        raise ValueError("band positions must ascend, each appearing once")
    return positions


class Axis(Message):
    """What a spectrum's columns mean."""

    positions: Annotated[Bands, AfterValidator(_check_ascending)]
    unit: AxisUnit = "nm"
    quantity: Quantity | None = None

    @cached_property
    def digest(self) -> str:
        return codec.digest(self.encode())


class ReferenceSpectrum(BaseModel, defer_build=True, use_attribute_docstrings=True):
    counts: Bands
    time_ns: Nanoseconds
    exposure: dict[Text, float | Text] = {}
    """The settings it holds for: serial number, integration time and so on."""
    temperature_c: float | None = None


class Reference(Message):
    """The dark and the white in force."""

    axis: Digest
    dark: ReferenceSpectrum | None = None
    white: ReferenceSpectrum | None = None

    @cached_property
    def digest(self) -> str:
        return codec.digest(self.encode())


class ModelFile(BinaryMessage):
    """A model file follows the header line."""

    @cached_property
    def digest(self) -> str:
        return codec.digest(self.body)
