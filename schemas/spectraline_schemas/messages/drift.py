"""The monitor's control charts."""

from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat

from spectraline_schemas.fields import Nanoseconds, Text
from spectraline_schemas.messages.base import Message

MAX_POINTS = 200


class Chart(BaseModel, defer_build=True, use_attribute_docstrings=True):
    name: str
    """`t2`, `q`, `rejects`, `lamp`, `dark`, `bias:<target>` or `misses:<target>`."""
    title: str
    centre: FiniteFloat | None = None
    """Null while the chart learns what is normal."""
    low: FiniteFloat | None = None
    high: FiniteFloat | None = None
    points: Annotated[list[tuple[Nanoseconds, FiniteFloat]], Field(max_length=MAX_POINTS)] = []
    """UTC and value, oldest first."""
    alarm: str | None = None

    @property
    def state(self) -> str:
        return "alarm" if self.alarm else "learning" if self.centre is None else "steady"


class Drift(Message):
    """A lane's charts."""

    charts: list[Chart]
    accepted_ns: Nanoseconds | None = None
    """UTC of the last time that the lane was taken for normal."""


class AcceptDrift(Message):
    """Take the lane as it is now for normal, and learn its charts afresh."""

    by: Text = "mqtt"
    """Who asks, for the record."""
