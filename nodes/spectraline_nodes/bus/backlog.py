"""A node's bounded queue, which joins waiting batches and sheds stale ones."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spectraline_schemas.limits import MAX_BATCH
from spectraline_schemas.messages.base import Message
from spectraline_schemas.messages.batches import Batch

MAX_BYTES = 32 << 20
OVERHEAD_BYTES = 2048
"""What a decoded message takes beyond its payload, roughly."""
CLOCK_DRIFT = 2e-4
LOOK_AHEAD = 256


@dataclass(slots=True)
class Delivery[M: Message]:
    """A validated message, and how it arrived."""

    message: M
    levels: dict[str, str]
    """The topic's variable levels."""
    arrived_ns: int
    retained: bool = False
    """The broker had kept it, so it may be old."""

    @property
    def lane(self) -> str:
        return self.levels["lane"]


type Handler[M: Message] = Callable[[Delivery[M]], object]


@dataclass(slots=True)
class _Entry:
    handler: Handler[Any]
    delivery: Delivery[Any]
    size: int
    since_ns: float
    """When it began to wait, here or in the broker."""


class _Transit:
    """How much longer than its sender's quickest a message took, without shared clocks."""

    def __init__(self) -> None:
        self._quickest_ns = math.inf
        self._seen_ns = self._fresh_ns = 0

    def waiting_since(self, batch: Batch, arrived_ns: int) -> float:
        aged_ns = self._quickest_ns + (arrived_ns - self._seen_ns) * CLOCK_DRIFT
        # A route that has been slow for a whole second has changed, and is no queue.
        if arrived_ns - self._fresh_ns > 1e9:
            aged_ns = math.inf
        self._quickest_ns = min(aged_ns, arrived_ns - batch.sent_ns)
        self._seen_ns = arrived_ns
        since_ns = batch.sent_ns + self._quickest_ns
        if arrived_ns - since_ns < _patience_ns(batch):
            self._fresh_ns = arrived_ns
        return since_ns


def _patience_ns(batch: Batch) -> float:
    return batch.deadline_ms * 1e6 / 4


class Backlog:
    """Batches are dropped once they have waited a quarter of their deadline, here or in the broker.

    Dropping only expired ones would let an overloaded line grade nothing. But a straggler among
    prompt batches is no sign of overload, and may wait three quarters.
    """

    def __init__(self) -> None:
        self.dropped = 0
        self._entries: deque[_Entry] = deque()
        self._precious: deque[Callable[[], object]] = deque()
        self._bytes = 0
        self._transits: dict[str, _Transit] = {}
        self._ns_per_item = 1.0
        self._usual_wait = 0.0
        """Of recent batches, in quarters of their deadline."""

    def __len__(self) -> int:
        return len(self._entries) + len(self._precious)

    def push_precious(self, task: Callable[[], object]) -> None:
        """Retained messages are not repeated: they go first, and are never dropped."""
        self._precious.append(task)

    def push(self, handler: Handler[Any], delivery: Delivery[Any], size: int) -> None:
        since_ns: float = delivery.arrived_ns
        if isinstance(batch := delivery.message, Batch):
            if batch.sender not in self._transits:
                if len(self._transits) > 10_000:
                    self._transits.clear()
                self._transits[batch.sender] = _Transit()
            since_ns = self._transits[batch.sender].waiting_since(batch, delivery.arrived_ns)
        while self._bytes > MAX_BYTES:
            self._drop()
        self._entries.append(_Entry(handler, delivery, size + OVERHEAD_BYTES, since_ns))
        self._bytes += size + OVERHEAD_BYTES

    def handle_next(self) -> None:
        if self._precious:
            self._precious.popleft()()
            return
        entry, now_ns = self._pop(), time.monotonic_ns()
        if not isinstance(batch := entry.delivery.message, Batch):
            entry.handler(entry.delivery)
        elif self._is_stale((now_ns - entry.since_ns) / _patience_ns(batch)):
            self.dropped += len(batch.sequences)
        else:
            batch = entry.delivery.message = self._join_waiting(entry)
            entry.handler(entry.delivery)
            cost_ns = (time.monotonic_ns() - now_ns) / len(batch.sequences)
            self._ns_per_item += (cost_ns - self._ns_per_item) / 4

    def _is_stale(self, quarters: float) -> bool:
        self._usual_wait += (min(quarters, 2) - self._usual_wait) / 16
        return quarters > (1 if self._usual_wait > 0.75 else 3)

    def _join_waiting(self, first: _Entry) -> Batch:
        """Never waits, and takes no more than can be handled in a quarter of the deadline."""
        batch: Batch = first.delivery.message
        room = min(MAX_BATCH, _patience_ns(batch) / self._ns_per_item)
        room -= len(batch.sequences)
        others: list[Batch] = []
        passed: list[_Entry] = []  # Other lanes' batches lie between, and keep their places.
        while self._entries and len(passed) < LOOK_AHEAD:
            other: Batch = self._entries[0].delivery.message
            if self._entries[0].handler is not first.handler or other.stream != batch.stream:
                passed.append(self._entries.popleft())
                continue
            room -= len(other.sequences)
            if room < 0 or not batch.joins(other):
                break
            others.append(self._pop().delivery.message)
        self._entries.extendleft(reversed(passed))
        return batch.joined(others) if others else batch

    def _pop(self) -> _Entry:
        entry = self._entries.popleft()
        self._bytes -= entry.size
        return entry

    def _drop(self) -> None:
        message = self._pop().delivery.message
        self.dropped += len(message.sequences) if isinstance(message, Batch) else 1
