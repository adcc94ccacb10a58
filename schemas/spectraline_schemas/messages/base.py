"""What all messages share: a format version, and a way to and from bytes."""

from collections.abc import Buffer, Iterable
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from spectraline_schemas import codec
from spectraline_schemas.limits import MAX_JSON_BYTES, MAX_MESSAGE_BYTES


class Message(BaseModel):
    """A JSON message. Unknown keys are ignored, so that a field can be added within a version."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)
    max_bytes: ClassVar[int] = MAX_JSON_BYTES

    version: Literal[1] = 1

    def encode(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self)

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Validate a payload, or raise ValueError."""
        if len(payload) > cls.max_bytes:
            raise ValueError(f"{len(payload):,} bytes is over the limit of {cls.max_bytes:,}")
        return cls._parse(payload)

    @classmethod
    def _parse(cls, payload: bytes) -> Self:
        return cls.model_validate_json(payload)


class BinaryMessage(Message):
    """A JSON header line, then bytes."""

    max_bytes: ClassVar[int] = MAX_MESSAGE_BYTES

    body: SkipJsonSchema[Any] = Field(default=b"", exclude=True, repr=False)
    """Any buffer. It follows the header line and is no part of it."""

    def encode(self) -> bytes:
        return codec.join(super().encode(), self._parts())

    def _parts(self) -> Iterable[Buffer]:
        return (self.body,)

    def _take(self, body: memoryview) -> None:
        self.body = body

    @classmethod
    def _parse(cls, payload: bytes) -> Self:
        header, body = codec.split(payload)
        message = cls.model_validate_json(header)
        message._take(body)
        return message
