"""What the archiver has accepted from one spool."""

import math
import time
from collections import deque
from collections.abc import Callable
from itertools import islice

from spectraline_data.archive.layout import DAY_NS, day_of
from spectraline_data.archive.rows import Entry, Load
from spectraline_data.archive.store import FULL_BYTES
from spectraline_nodes.spool import frames
from spectraline_nodes.spool.frames import Kind
from spectraline_schemas.messages.base import Message
from spectraline_schemas.messages.batches import Raw
from spectraline_schemas.messages.context import Axis, ModelFile, Reference
from spectraline_schemas.messages.items import Sorted
from spectraline_schemas.messages.records import Event, Lot, Shipment

FLUSH_AFTER_S = 2
ENTRY_BYTES = 256
"""What a record takes in memory beyond its payload, roughly."""
MESSAGES: dict[int, type[Message]] = {
    Kind.RAW: Raw,
    Kind.SORTED: Sorted,
    Kind.AXIS: Axis,
    Kind.REFERENCE: Reference,
    Kind.MODEL: ModelFile,
    Kind.EVENT: Event,
    Kind.LOT: Lot,
}


class Intake:
    """Accepts only the next record, and gathers records into loads for the writer."""

    def __init__(self, spool: str, position: int, submit: Callable[[Load], object]) -> None:
        self.spool, self._submit = spool, submit
        self.received = position
        self._writing = deque[int]()
        """The first number of each load that is with the writer."""
        self.load: Load | None = None
        self._day = 0
        self._due_s = math.inf

    @property
    def stored(self) -> int:
        if self._writing:
            return self._writing[0]
        return self.load.first if self.load else self.received

    def skip_to(self, oldest: int) -> None:
        self.received = max(self.received, oldest)

    def accept(self, shipment: Shipment, lane: str) -> None:
        if not shipment.first <= self.received < shipment.end:
            return
        for record in islice(frames.parse(shipment.body), self.received - shipment.first, None):
            # Damage can change the number of frames, but never the numbering of later shipments.
            number = min(self.received, shipment.end - 1)
            if isinstance(record, bytes):
                time_ns = self._day * DAY_NS if self.load else time.time_ns()
                self.add(Entry(number, None, time_ns, record, lane))
            elif record.kind == Kind.PRIVATE:
                self.received = number + 1
            else:
                kind = MESSAGES.get(record.kind)
                self.add(Entry(number, kind, record.time_ns, record.payload, lane))
        self.received = shipment.end
        if self.load and self.load.size >= FULL_BYTES:
            self.flush()

    def add(self, entry: Entry) -> None:
        if entry.time_ns // DAY_NS != self._day and entry.number == self.received:
            self.flush()
        if self.load is None:
            self.load = Load(self.spool, day_of(entry.time_ns), entry.number, entry.number)
            self._day, self._due_s = entry.time_ns // DAY_NS, time.monotonic() + FLUSH_AFTER_S
        self.load.entries.append(entry)
        self.load.size += len(entry.payload) + ENTRY_BYTES
        self.received = entry.number + 1

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due_s

    def flush(self) -> None:
        if self.load:
            load, self.load, self._due_s = self.load, None, math.inf
            load.end = self.received
            self._writing.append(load.first)
            self._submit(load)

    def written(self) -> None:
        """The oldest load is on disk."""
        self._writing.popleft()
