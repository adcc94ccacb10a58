"""A lane's last few minutes, in a fixed amount of memory."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from spectraline_schemas.messages.items import SortedItem

SECONDS_KEPT = 300
ITEMS_KEPT = 1000
RATE_S = 5
RATE_ITEMS = 20


@dataclass(slots=True)
class Second:
    """The items that were decided in one second."""

    clock_s: int
    """On the monotonic clock."""
    time_ms: int
    items: int = 0
    failed: Counter[str] = field(default_factory=Counter)
    """Those that failed safe, by status."""
    predicted: int = 0
    total: float = 0
    least: float = float("inf")
    most: float = float("-inf")


class Recent:
    def __init__(self) -> None:
        self.items: deque[SortedItem] = deque(maxlen=ITEMS_KEPT)
        self.seconds: deque[Second] = deque(maxlen=SECONDS_KEPT)
        """Only those in which an item passed, so a slow line's trend reaches further back."""
        self.target: str | None = None
        """The first, whose value or confidence is in `seconds`."""

    def add(self, items: Sequence[SortedItem]) -> None:
        self.items += items
        now_s = int(time.monotonic())
        if not self.seconds or self.seconds[-1].clock_s != now_s:
            self.seconds.append(Second(now_s, int(time.time()) * 1000))
        second = self.seconds[-1]
        second.items += len(items)
        values: list[float] = []
        for item in items:
            if item["route"] == "fail_safe":
                second.failed[item["status"]] += 1
            if item["status"] == "ok" and (predictions := item.get("predictions")):
                first = predictions[0]
                if first["target"] != self.target:
                    self.target, values = first["target"], []
                    self._forget_values()
                value = first.get("value")
                if (value := first.get("confidence") if value is None else value) is not None:
                    values.append(value)
        if values:
            second.predicted += len(values)
            second.total += sum(values)
            second.least, second.most = min(second.least, *values), max(second.most, *values)

    def whole_seconds(self) -> list[Second]:
        """Without the one that is still being filled."""
        now_s = int(time.monotonic())
        return [second for second in self.seconds if second.clock_s < now_s]

    def since(self, seconds: float) -> list[Second]:
        """Newest first."""
        start_s = time.monotonic() - seconds
        return list(takewhile(lambda second: second.clock_s >= start_s, reversed(self.seconds)))

    def idle_s(self) -> float | None:
        return time.monotonic() - self.seconds[-1].clock_s if self.seconds else None

    def items_per_s(self) -> float:
        """Over five seconds, or over as much of a minute as it takes to see enough items."""
        now_s, items, span_s = time.monotonic(), 0, 1.0
        for second in self.since(60):
            if items >= RATE_ITEMS and now_s - second.clock_s > RATE_S + 1:
                break
            items, span_s = items + second.items, now_s - second.clock_s
        is_halted = items >= RATE_ITEMS and not self.since(max(RATE_S, 5 * span_s / items))
        return 0 if is_halted else items / max(span_s, 1)

    def _forget_values(self) -> None:
        for second in self.seconds:
            second.predicted, second.total = 0, 0
            second.least, second.most = float("inf"), float("-inf")
