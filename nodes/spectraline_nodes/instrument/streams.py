"""Numbers a lane's items, and answers the sorter's pings until every number has its record."""

import math
import secrets
import time
from collections.abc import Iterable

from pydantic import BaseModel, Field

from spectraline_nodes.spool.frames import Kind, Record
from spectraline_schemas.messages.batches import Raw
from spectraline_schemas.messages.clock import Ping, Pong

HANDOVER_S = 3


class _Note(BaseModel):
    counts: dict[str, int]
    stream: str = ""
    earlier_items: int = Field(default=0, description="In all streams before `stream`.")


class Streams:
    def __init__(self) -> None:
        self.stream = secrets.token_hex(8)
        self.count = 0
        self.earlier_items = 0
        self._earlier: dict[str, int] = {}
        self._ping: Ping | None = None
        self._pinged_s = -math.inf

    @property
    def recorded(self) -> int | None:
        """How many of this stream's items the sorter has recorded; None until it knows of it."""
        return self._ping.recorded.get(self.stream) if self._ping else None

    @property
    def settled(self) -> bool:
        return not self._earlier and (self.recorded or 0) >= self.count

    @property
    def has_sorter(self) -> bool:
        return time.monotonic() - self._pinged_s < HANDOVER_S

    def restore(self, records: Iterable[Record]) -> None:
        note = _Note(counts={})
        for record in records:
            if record.kind == Kind.PRIVATE:
                note = _Note.model_validate_json(record.payload)
            elif record.kind == Kind.RAW:
                raw = Raw.decode(record.payload)
                note.counts[raw.stream] = raw.sequences[-1] + 1
        self._earlier = {stream: count for stream, count in note.counts.items() if count}
        self.earlier_items = note.earlier_items + note.counts.get(note.stream, 0)

    def checkpoint(self, further_items: int = 0) -> bytes:
        counts = self._earlier | {self.stream: self.count + further_items}
        note = _Note(counts=counts, stream=self.stream, earlier_items=self.earlier_items)
        return note.model_dump_json().encode()

    def answer(self, ping: Ping) -> Pong | None:
        """None for a second sorter, which then knows no stream and never acts."""
        if self._ping and self._ping.sorter != ping.sorter and self.has_sorter:
            return None
        known = (self._ping.recorded if self._ping else {}) | ping.recorded
        self._earlier = {s: n for s, n in self._earlier.items() if known.get(s, 0) < n}
        streams = self._earlier | {self.stream: self.count}
        recorded = {stream: known[stream] for stream in streams.keys() & known}
        self._ping, self._pinged_s = (
            ping.model_copy(update={"recorded": recorded}),
            time.monotonic(),
        )
        return Pong(
            nonce=ping.nonce,
            stream=self.stream,
            clock_ns=time.monotonic_ns(),
            streams=streams,
            recorded=recorded,
        )
