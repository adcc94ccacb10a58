"""An item's way down the line. Items are typed dicts, which validate in a third of the time."""

from typing import Annotated, Literal, NotRequired, TypedDict

from pydantic import Field

from spectraline_schemas.fields import Count, Digest, Nanoseconds, Outlet, Text
from spectraline_schemas.limits import MAX_BATCH
from spectraline_schemas.messages.base import Message

type Status = Literal[
    "ok",
    "outlier",
    "invalid",
    "saturated",
    "no_spectrum",
    "no_reference",
    "no_model",
    "misfit",
    "unknown_hash",
    "no_outlet",
    "late",
    "missed",
    "unsynced",
    "spool_full",
]
type Items[T] = Annotated[list[T], Field(min_length=1, max_length=MAX_BATCH)]


class TriggeredItem(TypedDict):
    sequence: Count
    sample_id: Text
    clock_ns: Nanoseconds
    """When it passed the sensor, on the instrument's monotonic clock."""
    time_ns: Nanoseconds
    """The same moment in UTC. Only for the record."""
    status: NotRequired[Status]
    """Present when the instrument already knows that no grade will come."""
    sampled: NotRequired[bool]
    """It is drawn for the lab."""
    item_number: NotRequired[Count]
    """The PLC's own number for it."""
    position: NotRequired[float]
    """Across the belt, in a camera's pixels."""


class Trigger(Message):
    """Items have passed the sensor."""

    stream: Digest
    model: Digest | None = None
    lot: Text | None = None
    items: Items[TriggeredItem]


class Prediction(TypedDict):
    """A numeric target has a value and a 90 % interval; a class target a label and confidence."""

    target: Text
    value: NotRequired[float | None]
    low: NotRequired[float | None]
    high: NotRequired[float | None]
    label: NotRequired[Text | None]
    confidence: NotRequired[float | None]


class GradedItem(TypedDict):
    stream: Digest
    sequence: Count
    sample_id: Text | None
    status: Status
    grade: Text | None
    model: Digest | None
    t2: NotRequired[float | None]
    """As a multiple of its limit, like `q`: over 1 is an outlier."""
    q: NotRequired[float | None]
    borderline: NotRequired[bool]
    """An interval straddles a grade limit."""
    predictions: NotRequired[list[Prediction]]


class Graded(Message):
    """What the model makes of some items."""

    items: Items[GradedItem]


class SortedItem(GradedItem):
    outlet: Outlet
    route: Literal["grade", "fail_safe", "borderline", "sample"]
    """Which of the line file's outlets that is."""
    confirmed: bool
    """The actuator confirmed the action."""
    time_ns: Nanoseconds
    latency_ms: float | None
    """From the trigger to the decision."""
    lot: Text | None
    item_number: NotRequired[Count]
    position: NotRequired[float]


class Sorted(Message):
    """Where some items went, and why."""

    items: Items[SortedItem]
