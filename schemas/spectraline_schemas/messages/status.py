"""How a node is doing."""

from typing import Literal

from pydantic import BaseModel

from spectraline_schemas.fields import Count, Digest, Text
from spectraline_schemas.messages.base import Message


class LaneState(BaseModel, defer_build=True, use_attribute_docstrings=True):
    """What an instrument stamps on a lane's items."""

    stream: Digest
    items: Count
    """In this stream."""
    model: Digest | None = None
    previous_model: Digest | None = None
    deployment: Count = 0
    """The number of the one that brought `model`. Lanes that switched together share it."""
    axis: Digest | None = None
    reference: Digest | None = None
    lot: Text | None = None
    samples_to_draw: Count = 0


class NodeStatus(Message):
    """Sent every second and on every change. The last will says `lost`."""

    node: Text
    instance: Text
    state: Literal["running", "stopped", "lost"]
    pid: Count | None = None
    items: Count = 0
    items_per_s: float = 0
    p50_ms: float | None = None
    """Latency in the last second: since the trigger at a sorter, else since arrival."""
    p99_ms: float | None = None
    backlog: Count = 0
    """Messages in its queue and records in its spool."""
    dropped: Count = 0
    malformed: Count = 0
    last_error: str | None = None
    alarms: dict[Text, str] = {}
    """By name: what is wrong now, and what to do about it."""
    models: list[Digest] = []
    """Loaded by a middle node."""
    lanes: dict[Text, LaneState] = {}
    """Fed by an instrument."""
