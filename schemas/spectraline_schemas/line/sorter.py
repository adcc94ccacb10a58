"""The keys that every sorter has."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from spectraline_schemas.fields import Outlet, Text
from spectraline_schemas.settings import Settings


class SorterSettings(Settings):
    kind: str
    travel_ms: Annotated[float, Field(ge=5, le=3_600_000)]
    """From the sensor to the gate. Under 5, it was probably given in seconds."""
    further_ms: dict[Outlet, Annotated[float, Field(ge=0, le=3_600_000)]] = {}
    """By outlet: the further travel to a gate that lies beyond the first."""
    lead_ms: Annotated[float, Field(ge=0)] | None = None
    """What the actuator needs between a decision and the gate: by default 20 ms, or a quarter
    of a shorter travel."""
    fail_safe: Outlet = 0
    outlets: dict[Text, Outlet] = {}
    """By grade."""
    borderline: Outlet | None = None
    """For an item whose interval straddles a grade limit."""
    sample: Outlet | None = None
    """For an item drawn for the lab."""

    @model_validator(mode="after")
    def _leaves_time_to_grade(self) -> Self:
        if self.deadline_ms <= 0:
            raise ValueError("lead_ms must be shorter than travel_ms")
        return self

    @model_validator(mode="after")
    def _has_chosen_its_fail_safe(self) -> Self:
        others = (*self.outlets.values(), self.borderline, self.sample)
        if "fail_safe" not in self.model_fields_set and self.fail_safe in others:
            raise ValueError(
                f"doubtful items go to outlet {self.fail_safe} by default, and you have given it "
                "another use; say with `fail_safe` where they belong"
            )
        return self

    @property
    def deadline_ms(self) -> float:
        """From the trigger to the last moment for a decision."""
        lead_ms = min(20, self.travel_ms / 4) if self.lead_ms is None else self.lead_ms
        return self.travel_ms - lead_ms
