"""Requests to a lane's instrument, and its replies."""

import secrets
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from spectraline_schemas.fields import Count, Label, Text
from spectraline_schemas.limits import MAX_MESSAGE_BYTES
from spectraline_schemas.messages.base import Message

MAX_IDS = 10_000
"""In one request."""


class Action(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        ser_json_bytes="base64",
        val_json_bytes="base64",
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Deploy(Action):
    """Switch to a model, or to new grade rules for the present one."""

    action: Literal["deploy"] = "deploy"
    model: bytes | None = Field(default=None, repr=False)
    grades: Annotated[str, Field(max_length=4096)] | None = None
    check_only: bool = False
    """Go as far as having the middle nodes load it, but do not switch."""
    number: Count = 0
    """Shared by lanes that switch together, and above any lane's before. 0 takes the time in ms."""


class Rollback(Action):
    """Go back to the model before the present one."""

    action: Literal["rollback"] = "rollback"
    check_only: bool = False


class StartLot(Action):
    """Stamp the following items with this lot; null ends the lot."""

    action: Literal["lot"] = "lot"
    lot: Label | None
    attributes: Annotated[dict[Text, Text], Field(max_length=64)] = {}


class DrawSamples(Action):
    """Send the next items to the sample outlet; 0 cancels."""

    action: Literal["sample"] = "sample"
    count: Annotated[int, Field(ge=0, le=100_000)]


class NameItems(Action):
    """Give the next items these sample ids, typed or scanned, in order."""

    action: Literal["name"] = "name"
    sample_ids: Annotated[list[Label], Field(max_length=MAX_IDS)]
    replace: bool = False
    """Forget the ids that are still waiting."""


class TakeReference(Action):
    """Measure what is before the instrument now."""

    action: Literal["reference"] = "reference"
    kind: Literal["dark", "white", "product"]
    """A `product` is only used to find the exposure."""
    find_exposure: bool = False


type AnyAction = Deploy | Rollback | StartLot | DrawSamples | NameItems | TakeReference


class Request(Message):
    """Ask a lane's instrument to do something."""

    max_bytes: ClassVar[int] = MAX_MESSAGE_BYTES

    id: Label = Field(default_factory=lambda: secrets.token_hex(8))
    """New for each request."""
    by: Text = "mqtt"
    """Who asks, for the record."""
    do: Annotated[AnyAction, Field(discriminator="action")]


class Reply(Message):
    """The outcome of the request with this id."""

    id: Text
    done: bool = True
    """False while slow work goes on: another reply will follow."""
    ok: bool
    text: str
    details: dict[str, JsonValue] = {}
