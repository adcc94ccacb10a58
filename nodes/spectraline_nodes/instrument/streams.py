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
    recorded: dict[str, int] = {}
    stream: str = ""
    earlier_items: int = Field(default=0, description="In all streams before `stream`.")


class Streams:
    """A sorter forgets a stream that pongs leave out, and would record it again if it came back.

    So a finished stream stays listed until the spool says, on disk, that it is finished.
    """

    def __init__(self) -> None:
        self.stream = secrets.token_hex(8)
        self.count = 0
        self.earlier_items = 0
        self._earlier: dict[str, int] = {}
        self._recorded: dict[str, int] = {}
        self._sorter: str | None = None
        self._pinged_s = -math.inf

    @property
    def recorded(self) -> int | None:
        """How many of this stream's items the sorter has recorded; None until it knows of it."""
        return self._recorded.get(self.stream)

    @property
    def finished(self) -> set[str]:
        """The earlier streams whose every item has its record."""
        return {s for s, count in self._earlier.items() if self._recorded.get(s, 0) >= count}

    @property
    def settled(self) -> bool:
        return self.finished == self._earlier.keys() and (self.recorded or 0) >= self.count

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
        self._earlier, self._recorded = dict(note.counts), note.recorded
        self.forget(self.finished)
        self.earlier_items = note.earlier_items + note.counts.get(note.stream, 0)

    def forget(self, streams: Iterable[str]) -> None:
        for stream in streams:
            del self._earlier[stream]
            self._recorded.pop(stream, None)

    def checkpoint(self, further_items: int = 0) -> bytes:
        note = _Note(
            counts=self._earlier | {self.stream: self.count + further_items},
            recorded=self._recorded,
            stream=self.stream,
            earlier_items=self.earlier_items,
        )
        return note.model_dump_json().encode()

    def answer(self, ping: Ping) -> Pong | None:
        """None for a second sorter, which then knows no stream and never acts."""
        if self._sorter != ping.sorter and self.has_sorter:
            return None
        self._sorter, self._pinged_s = ping.sorter, time.monotonic()
        streams = self._earlier | {self.stream: self.count}
        self._recorded |= {s: count for s, count in ping.recorded.items() if s in streams}
        return Pong(
            nonce=ping.nonce,
            stream=self.stream,
            clock_ns=time.monotonic_ns(),
            streams=streams,
            recorded=self._recorded,
        )
