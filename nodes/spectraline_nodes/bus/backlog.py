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
    stale_ns: float


class _Transit:
    """How much longer than its sender's quickest a message took, without shared clocks."""

    def __init__(self) -> None:
        self._quickest_ns = math.inf
        self._seen_ns = self._fresh_ns = 0

    def stale_at(self, batch: Batch, arrived_ns: int) -> float:
        aged_ns = self._quickest_ns + (arrived_ns - self._seen_ns) * CLOCK_DRIFT
        # A route that has been slow for a whole second has changed, and is no queue.
        if arrived_ns - self._fresh_ns > 1e9:
            aged_ns = math.inf
        self._quickest_ns = min(aged_ns, arrived_ns - batch.sent_ns)
        self._seen_ns = arrived_ns
        stale_ns = batch.sent_ns + self._quickest_ns + batch.deadline_ms * 1e6 / 4
        if stale_ns > arrived_ns:
            self._fresh_ns = arrived_ns
        return stale_ns


class Backlog:
    """Batches are dropped once they have waited a quarter of their deadline, here or in the broker.

    Dropping only expired ones would let an overloaded line grade nothing.
    """

    def __init__(self) -> None:
        self.dropped = 0
        self._entries: deque[_Entry] = deque()
        self._precious: deque[Callable[[], object]] = deque()
        self._bytes = 0
        self._transits: dict[str, _Transit] = {}
        self._ns_per_item = 1.0

    def __len__(self) -> int:
        return len(self._entries) + len(self._precious)

    def push_precious(self, task: Callable[[], object]) -> None:
        """Retained messages are not repeated: they go first, and are never dropped."""
        self._precious.append(task)

    def push(self, handler: Handler[Any], delivery: Delivery[Any], size: int) -> None:
        stale_ns = math.inf
        if isinstance(batch := delivery.message, Batch):
            if batch.sender not in self._transits:
                if len(self._transits) > 10_000:
                    self._transits.clear()
                self._transits[batch.sender] = _Transit()
            stale_ns = self._transits[batch.sender].stale_at(batch, delivery.arrived_ns)
        while self._bytes > MAX_BYTES:
            self._drop()
        self._entries.append(_Entry(handler, delivery, size + OVERHEAD_BYTES, stale_ns))
        self._bytes += size + OVERHEAD_BYTES

    def handle_next(self) -> None:
        if self._precious:
            self._precious.popleft()()
            return
        now_ns = time.monotonic_ns()
        if self._entries[0].stale_ns < now_ns:
            self._drop()
            return
        entry = self._pop()
        if isinstance(entry.delivery.message, Batch):
            batch = entry.delivery.message = self._join_waiting(entry)
            entry.handler(entry.delivery)
            cost_ns = (time.monotonic_ns() - now_ns) / len(batch.sequences)
            self._ns_per_item += (cost_ns - self._ns_per_item) / 4
        else:
            entry.handler(entry.delivery)

    def _join_waiting(self, first: _Entry) -> Batch:
        """Never waits, and takes no more than can be handled in a quarter of the deadline."""
        batch: Batch = first.delivery.message
        room = min(MAX_BATCH, batch.deadline_ms * 1e6 / 4 / self._ns_per_item)
        room -= len(batch.sequences)
        others: list[Batch] = []
        while self._entries and self._entries[0].handler is first.handler:
            other: Batch = self._entries[0].delivery.message
            room -= len(other.sequences)
            if room < 0 or not batch.joins(other):
                break
            others.append(self._pop().delivery.message)
        return batch.joined(others) if others else batch

    def _pop(self) -> _Entry:
        entry = self._entries.popleft()
        self._bytes -= entry.size
        return entry

    def _drop(self) -> None:
        message = self._pop().delivery.message
        self.dropped += len(message.sequences) if isinstance(message, Batch) else 1
