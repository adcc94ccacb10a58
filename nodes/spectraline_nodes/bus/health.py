"""What a node says of itself."""

import logging
import os
import time
from collections.abc import Callable

from spectraline_schemas.fields import sendable
from spectraline_schemas.messages.status import NodeStatus


class Health:
    """Counters and alarms. Use it from the node's own thread."""

    def __init__(self, node: str, instance: str) -> None:
        self.log = logging.getLogger(node if instance == "all" else f"{node} {instance}")
        self.status = NodeStatus(node=node, instance=instance, state="running", pid=os.getpid())
        self.on_alarm: list[Callable[[str, str | None], object]] = []
        """Called when an alarm is raised or cleared."""
        self.on_report: list[Callable[[NodeStatus], object]] = []
        """Called before each report, to bring the status up to date."""
        self._latencies_ms: list[float] = []
        self._measured = (time.monotonic(), 0)
        self._logged_s = -1.0

    def count(self, items: int, latency_ms: float | None = None) -> None:
        self.status.items += items
        if latency_ms is not None:
            self._latencies_ms.append(latency_ms)

    def alarm(self, name: str, text: str | None) -> None:
        """Say what is wrong and what to do. None clears the alarm."""
        alarms = self.status.alarms
        changed = (name in alarms) != (text is not None)
        if text is None:
            alarms.pop(name, None)
        else:
            alarms[name] = text = sendable(text)
        if changed:
            self.log.warning("%s", f"Alarm: {text}" if text else f"Alarm {name} has cleared.")
            for listener in self.on_alarm:
                listener(name, text)

    def error(self, text: str, cause: Exception | None = None) -> None:
        """Note a fault that the node survives. The log takes one a second."""
        self.status.last_error = sendable(text[:500])
        if time.monotonic() - self._logged_s >= 1:
            self._logged_s = time.monotonic()
            self.log.error("%s", self.status.last_error, exc_info=cause)

    def malformed(self, topic: str, why: str) -> None:
        self.status.malformed += 1
        self.error(f"Ignored a malformed message on {topic}: {why}")

    def measure(self) -> None:
        """Close the interval over which rate and latency are reported."""
        status, (since_s, items), now_s = self.status, self._measured, time.monotonic()
        status.items_per_s = round((status.items - items) / max(now_s - since_s, 1e-3), 1)
        self._measured = (now_s, status.items)
        latencies, self._latencies_ms = sorted(self._latencies_ms), []
        status.p50_ms, status.p99_ms = (
            round(latencies[int(share * len(latencies))], 2) if latencies else None
            for share in (0.5, 0.99)
        )
