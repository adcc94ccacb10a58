"""What other programs send to an instrument."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from spectraline_schemas.fields import Count, Text
from spectraline_schemas.limits import MAX_BANDS
from spectraline_schemas.messages.base import Message
from spectraline_schemas.messages.context import Bands
from spectraline_schemas.spectra import Quantity

type SampleId = Annotated[Text, Field(coerce_numbers_to_str=True)]


class Inbox(Message):
    """One spectrum from an instrument of any make."""

    wavelengths_nm: Bands
    values: Annotated[list[float | None], Field(max_length=MAX_BANDS)]
    """A null makes the item `invalid`."""
    sample_id: SampleId | None = None
    quantity: Quantity | None = None
    item_number: Count | None = None

    @model_validator(mode="after")
    def _one_value_a_band(self) -> Self:
        if len(self.values) != len(self.wavelengths_nm):
            raise ValueError(
                f"{len(self.values)} values for {len(self.wavelengths_nm)} wavelengths"
            )
        if len(set(self.wavelengths_nm)) != len(self.wavelengths_nm):
            raise ValueError("a wavelength appears twice")
        return self


class Measure(Message):
    """An item is in place: measure it now."""

    sample_id: SampleId | None = None
    item_number: Count | None = None
