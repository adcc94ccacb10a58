"""Spectra on their way through the stages of a model."""

from collections.abc import Buffer, Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from spectraline_schemas import codec
from spectraline_schemas.fields import Count, Digest, Nanoseconds, Text
from spectraline_schemas.limits import MAX_BANDS, MAX_BATCH
from spectraline_schemas.messages.base import BinaryMessage
from spectraline_schemas.messages.items import Status
from spectraline_schemas.spectra import Floats


class Batch(BinaryMessage):
    """Named float32 arrays with one row an item. They follow the header in `widths` order."""

    per_item: ClassVar[tuple[str, ...]] = ("sequences", "sample_ids")

    stream: Digest
    sequences: Annotated[list[Count], Field(min_length=1, max_length=MAX_BATCH)]
    sample_ids: list[Text]
    model: Digest | None
    """The model that is to grade these items; null if none is to."""
    status: Status = "ok"
    """Otherwise an earlier stage has given up on these items, and no arrays follow."""
    deadline_ms: Annotated[float, Field(gt=0, le=3_600_000)]
    sender: Text = ""
    sent_ns: Nanoseconds = 0
    """On the sender's monotonic clock. It tells a receiver how long the message has queued."""
    widths: dict[Text, Annotated[int, Field(ge=0)]]
    """Each array's number of columns."""

    @classmethod
    def of(cls, arrays: Mapping[str, Floats], **header: Any) -> Self:
        return cls(widths={name: a.shape[1] for name, a in arrays.items()}, body=arrays, **header)

    @property
    def arrays(self) -> dict[str, Floats]:
        arrays: dict[str, Floats] = self.body
        return arrays

    def joins(self, other: Self) -> bool:
        """Whether the two differ only in their items."""
        shared = self.__dict__.keys() - {"body", "sent_ns", *self.per_item}
        return all(self.__dict__[name] == other.__dict__[name] for name in shared)

    def joined(self, others: Sequence[Self]) -> Self:
        batches = (self, *others)
        lists = {name: [v for b in batches for v in getattr(b, name)] for name in self.per_item}
        body = {name: np.concatenate([b.arrays[name] for b in batches]) for name in self.widths}
        return self.model_copy(update={**lists, "body": body})

    @model_validator(mode="after")
    def _one_entry_an_item(self) -> Self:
        for name in self.per_item:
            if len(getattr(self, name)) != len(self.sequences):
                raise ValueError(f"{name} and sequences differ in length")
        return self

    def _parts(self) -> Iterable[Buffer]:
        return codec.pack_arrays(self.arrays)

    def _take(self, body: memoryview) -> None:
        self.body = codec.unpack_arrays(body, len(self.sequences), self.widths)


class Raw(Batch):
    """Spectra as measured, in one array called `spectrum`."""

    per_item = (*Batch.per_item, "times_ns")

    axis: Digest
    reference: Digest | None = None
    lot: Text | None = None
    times_ns: list[Nanoseconds]
    """UTC of each trigger. Only for the record."""

    @model_validator(mode="after")
    def _one_spectrum_an_item(self) -> Self:
        if list(self.widths) != ["spectrum"] or not 1 <= self.widths["spectrum"] <= MAX_BANDS:
            raise ValueError(f"expected one array, `spectrum`, of 1 to {MAX_BANDS:,} bands")
        return self
