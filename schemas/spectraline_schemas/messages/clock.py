"""The round trip by which a sorter learns its instrument's clock and streams."""

from typing import Annotated

from pydantic import Field

from spectraline_schemas.fields import Count, Digest, Nanoseconds
from spectraline_schemas.messages.base import Message

PING_S = 0.25
"""A sorter pings at least this often."""

type StreamCounts = Annotated[dict[Digest, Count], Field(max_length=10_000)]


class Ping(Message):
    """From the sorter."""

    nonce: Digest
    sorter: Digest
    """Its spool's id. An instrument answers one sorter at a time."""
    recorded: StreamCounts = {}
    """For each stream, every item below this sequence has its record."""
    round_trip_ms: Annotated[float, Field(ge=0)] = 0
    """Of the last ping that was answered, with the time that it waited in queues."""


class Pong(Message):
    """From the instrument, at once."""

    nonce: Digest
    stream: Digest
    """The present stream, to which `clock_ns` applies."""
    clock_ns: Nanoseconds
    streams: StreamCounts
    """The number of items in this stream, and in each earlier one not yet fully recorded."""
    recorded: StreamCounts = {}
    """What the last ping said, so that a replacement sorter does not record items again."""
