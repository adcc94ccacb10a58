"""What says that an item is in place, when the spectrometer's own input does not."""

import math
import time
from collections import deque
from dataclasses import dataclass
from queue import Queue
from typing import Protocol

from spectraline_nodes.hardware.alarms import Alarms
from spectraline_nodes.instrument.arrivals import Arrival, take
from spectraline_nodes.instrument.driver import Bench
from spectraline_schemas import topics
from spectraline_schemas.line.spectrometer import GpioTrigger, ModbusTrigger, Seabreeze
from spectraline_schemas.messages.inputs import Measure

MOST_MISSED = 1000
"""A longer jump of the PLC's count is taken for a restart."""
VAGUE_NS = 100_000_000
"""A trigger whose time is known no better than this cannot time a gate."""


@dataclass(frozen=True, slots=True)
class Cue:
    """One trigger."""

    clock_ns: int
    """The earliest that it can have happened."""
    sample_id: str | None = None
    item_number: int | None = None
    timely: bool = True


class Trigger(Protocol):
    def wait(self, timeout_s: float) -> list[Cue]:
        """All that have come since the last call, or else the first to come in this time."""

    def close(self) -> None: ...


class Requested:
    """Requests on the bus."""

    def __init__(self, requests: Queue[Arrival[Measure]]) -> None:
        self._requests = requests

    def wait(self, timeout_s: float) -> list[Cue]:
        return [
            Cue(clock_ns, asked.sample_id, asked.item_number, timely)
            for asked, clock_ns, timely in take(self._requests, timeout_s)
        ]

    def close(self) -> None:
        pass


class PhotoEye(Requested):
    def __init__(self, settings: GpioTrigger) -> None:
        from spectraline_nodes.hardware.pins import DigitalInputDevice, explained

        super().__init__(Queue())
        self._debounce_ns, self._cleared_ns = settings.debounce_ms * 1e6, -math.inf
        # gpiozero's own debouncing would delay the edge, with some pin libraries.
        with explained(settings.pin):
            self._eye = DigitalInputDevice(settings.pin, pull_up=not settings.active_high)
        self._eye.when_activated, self._eye.when_deactivated = self._blocked, self._cleared

    def _blocked(self) -> None:
        if (clock_ns := _ago(self._eye.active_time)) - self._cleared_ns >= self._debounce_ns:
            self._requests.put(Arrival(Measure(), clock_ns))

    def _cleared(self) -> None:
        self._cleared_ns = _ago(self._eye.inactive_time)

    def close(self) -> None:
        self._eye.close()


def _ago(seconds: float | None) -> int:
    """The pin's library dates each edge, which a busy or frozen process may hear much later."""
    return time.monotonic_ns() - round(max(seconds or 0, 0) * 1e9)


class Timer:
    def __init__(self, period_ms: float, bench: Bench) -> None:
        self._period_ns, self._stopping = round(period_ms * 1e6), bench.stopping
        self._next_ns = time.monotonic_ns() + self._period_ns

    def wait(self, timeout_s: float) -> list[Cue]:
        self._stopping.wait(min(timeout_s, (self._next_ns - time.monotonic_ns()) / 1e9))
        ticks = range(self._next_ns, time.monotonic_ns() + 1, self._period_ns)
        self._next_ns += len(ticks) * self._period_ns
        return [Cue(tick_ns) for tick_ns in ticks[-MOST_MISSED:]]

    def close(self) -> None:
        pass


class PlcCounter:
    """Watches the PLC's 16-bit count of triggers, and its 32-bit number for the latest item."""

    def __init__(self, settings: ModbusTrigger, bench: Bench, alarms: Alarms) -> None:
        from spectraline_nodes.hardware.modbus import TRIGGER_COUNT_ITEM, Registers

        self._registers, self._offset = Registers(settings), TRIGGER_COUNT_ITEM
        self._poll_s, self._stopping, self._alarms = settings.poll_ms / 1000, bench.stopping, alarms
        self._seen: tuple[int, int, int] | None = None
        self._retry_s = 0.0

    def wait(self, timeout_s: float) -> list[Cue]:
        end_s = time.monotonic() + timeout_s
        while not (cues := self._poll()) and time.monotonic() < end_s:
            if self._stopping.wait(self._poll_s):
                break
        return cues

    def close(self) -> None:
        self._registers.close()

    def _poll(self) -> list[Cue]:
        if time.monotonic() < self._retry_s:
            return []
        asked_ns = time.monotonic_ns()
        try:
            count, item = self._registers.read(self._offset, "HI")
        except ConnectionError as error:
            text = f"No triggers can be read from the PLC at {self._registers.name}: {error}."
            self._alarms.set("trigger", text)
            self._retry_s = time.monotonic() + 0.5
            return []
        self._alarms.set("trigger", None)
        old_count, old_item, since_ns = self._seen or (count, item, asked_ns)
        if (new := (count - old_count) % 2**16) == 0:
            # A PLC may write the item's number a moment before it counts.
            self._seen = (count, old_item, asked_ns)
            return []
        self._seen = (count, item, asked_ns)
        if new > MOST_MISSED:
            text = f"The PLC's trigger count jumped from {old_count} to {count}. Did it restart?"
            self._alarms.flash("missed_trigger", text)
            return []
        consecutive = (item - old_item) % 2**32 == new
        cues = deque([Cue(since_ns, None, item, time.monotonic_ns() - since_ns < VAGUE_NS)])
        for back in range(1, new):
            cues.appendleft(
                Cue(since_ns, None, (item - back) % 2**32 if consecutive else None, False)
            )
        return list(cues)


def open_trigger(
    settings: Seabreeze, requests: Queue[Arrival[Measure]], bench: Bench, alarms: Alarms
) -> Trigger:
    match settings.trigger:
        case GpioTrigger() as eye:
            return PhotoEye(eye)
        case ModbusTrigger() as plc:
            return PlcCounter(plc, bench, alarms)
        case trigger if trigger.kind == "timer" and settings.period_ms:
            return Timer(settings.period_ms, bench)
    return Requested(requests)


def listen(settings: Seabreeze, bench: Bench) -> Queue[Arrival[Measure]]:
    """Requests on the bus count only if they are the line file's trigger."""
    return bench.listen(topics.MEASURE) if settings.trigger.kind == "mqtt" else Queue()
