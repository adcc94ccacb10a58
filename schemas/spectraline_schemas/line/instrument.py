"""The keys that every instrument has."""

from typing import Annotated

from pydantic import Field

from spectraline_schemas.settings import Settings


class InstrumentSettings(Settings):
    kind: str
    reference_hours: Annotated[float, Field(gt=0)] = 8
    """References expire at this age. An alarm comes at nine tenths of it."""

    def other_lanes(self) -> list[str]:
        """Further lanes that it feeds, if it is a camera."""
        return []
