"""Spooled records on their way to the archive, and what else is archived."""

from typing import Annotated

from pydantic import ConfigDict, Field, JsonValue

from spectraline_schemas.fields import Count, Digest, Nanoseconds, Text
from spectraline_schemas.messages.base import BinaryMessage, Message


class Shipment(BinaryMessage):
    """The records numbered `first` up to, but not including, `end`. With none, it is a question."""

    spool: Digest
    first: Count
    end: Count
    oldest: Count
    """The sender no longer holds anything below this, because an archiver has stored it."""


class Receipt(Message):
    """The archiver's answer to every shipment, and its report after every write."""

    spool: Digest
    received: Count
    """The next record that it will accept."""
    stored: Count
    """Everything below this is on disk, and the sender may forget it."""
    highest: Count = 0
    """The archive has nothing from this number on, or else from `received` on."""
    busy: bool = False
    """Send no records until a receipt says otherwise."""


class Event(Message):
    """Something that happened to the line: a start, an alarm, an operator's action."""

    time_ns: Nanoseconds
    node: Text
    kind: Text
    text: Annotated[str, Field(max_length=4096)]
    details: dict[str, JsonValue] = {}


class Lot(Message):
    """A lot has begun on a lane."""

    time_ns: Nanoseconds
    lot: Text
    attributes: dict[Text, Text] = {}


class Extra(Message):
    """A plug-in's result for one item: any further keys."""

    model_config = ConfigDict(extra="allow")

    stream: Digest
    sequence: Count
