"""Messages for a driver, whose time of arrival stands for the time of their item."""

from functools import partial
from queue import Empty, Queue
from typing import NamedTuple

from spectraline_nodes.bus import Bus, Delivery
from spectraline_schemas import topics
from spectraline_schemas.line import Lane
from spectraline_schemas.messages.base import BinaryMessage, Message
from spectraline_schemas.messages.clock import PING_S, Ping
from spectraline_schemas.topics import Topic

MAX_WAITING = 2048
MAX_WAITING_BYTES = 256 << 20
REFUSALS_TO_ALARM = 3
"""In a row. Each may be an item that passed without a record."""
NO_SORTER_S = 10
"""A longer silence is no delay, for the broker would have dropped a client that was cut off."""


class Arrival[M](NamedTuple):
    message: M
    clock_ns: int
    """`time.monotonic_ns()` when it arrived."""
    timely: bool = True
    """False if it may have been held up, so that its item is further on than it seems."""


def tolerance_s(lane: Lane) -> float:
    """An item whose time is known no better than this cannot time a gate."""
    return max(0.1, lane.sorter.travel_ms / 8000)


def take[M](
    queue: Queue[Arrival[M]], timeout_s: float, most: int = MAX_WAITING
) -> list[Arrival[M]]:
    """Those that wait, or else the first to come in this time."""
    try:
        first = queue.get(timeout=timeout_s)
    except Empty:
        return []
    return [first, *(queue.get_nowait() for _ in range(min(queue.qsize(), most - 1)))]


class Listener[M: Message]:
    """Whatever holds up a message holds up the sorter's pings too, and shows as a gap in them."""

    def __init__(self, bus: Bus, lane: Lane, topic: Topic[M]) -> None:
        self.queue = Queue[Arrival[M]]()
        self._bus, self._topic = bus, topic
        self._longest_gap_ns = round((PING_S + tolerance_s(lane)) * 1e9)
        self._pinged_ns: int | None = None
        self._caught_up_ns = self._refusals = 0
        self._alarm = partial(bus.health.alarm, f"{topic.name} {lane.name}")
        bus.subscribe(topics.PING, self._pinged, lane=lane.name)
        bus.subscribe(topic, self._arrived, refused=self._refused, lane=lane.name)

    def _pinged(self, delivery: Delivery[Ping]) -> None:
        if self._silence_ns(delivery.arrived_ns) > self._longest_gap_ns:
            self._caught_up_ns = delivery.arrived_ns + round(PING_S * 1e9)
        self._pinged_ns = delivery.arrived_ns

    def _silence_ns(self, now_ns: int) -> int:
        return 0 if self._pinged_ns is None else now_ns - self._pinged_ns

    def _refused(self, why: str) -> None:
        self._refusals += 1
        if self._refusals >= REFUSALS_TO_ALARM:
            self._alarm(
                f"Messages on {self._topic.name} are refused: {why:.300}. Mend their sender."
            )

    def _arrived(self, delivery: Delivery[M]) -> None:
        message, now_ns, waiting = delivery.message, delivery.arrived_ns, self.queue.qsize()
        size = memoryview(message.body).nbytes if isinstance(message, BinaryMessage) else 0
        if waiting >= MAX_WAITING or waiting * size > MAX_WAITING_BYTES:
            self._bus.health.error(f"Dropped a message: {self._topic.name} comes too fast.")
            return
        self._refusals = 0
        self._alarm(None)
        in_gap = 0 < self._silence_ns(now_ns) - self._longest_gap_ns < NO_SORTER_S * 1e9
        self.queue.put(Arrival(message, now_ns, not in_gap and now_ns >= self._caught_up_ns))
