"""A lane's spool inside a node: syncing, shipping, events and alarms."""

import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from pydantic import JsonValue

from spectraline_nodes.bus import Bus
from spectraline_nodes.spool.frames import Kind
from spectraline_nodes.spool.log import Spool, SpoolFull
from spectraline_nodes.spool.shipper import Shipper
from spectraline_schemas.line import Lane
from spectraline_schemas.messages.records import Event
from spectraline_schemas.messages.status import NodeStatus

SYNC_S = 0.25
ALARM_SHARE = 0.25
SILENCE_S = 5


class Recorder:
    def __init__(self, bus: Bus, lane: Lane, folder: Path, checkpoint: Callable[[], bytes]) -> None:
        self._bus, self._lane = bus, lane.name
        self._folder = folder / "spool"
        self.spool = Spool(self._folder, int(bus.line.spool_mb * 2**20), checkpoint)
        self._shipper = Shipper(bus, self.spool, lane.name, min(lane.sorter.deadline_ms / 8e3, 0.5))
        self._events: deque[bytes] = deque(maxlen=1000)
        self._refusal: tuple[str, float] | None = None
        self._closed = threading.Event()
        self._syncer = threading.Thread(target=self._keep_syncing, name="sync", daemon=True)
        self._syncer.start()
        bus.every(0.5, self._check)
        bus.health.on_alarm.append(self._alarmed)
        bus.health.on_report.append(self._describe)
        bus.on_stop.append(self._close)

    @property
    def fullness(self) -> float:
        return self.spool.size / self.spool.limit_bytes

    def append(self, kind: Kind, payload: bytes, *, past_limit: bool = False) -> None:
        try:
            self.spool.append(kind, payload, past_limit=past_limit)
        except SpoolFull as error:
            self._refusal = (str(error), time.monotonic())
            raise

    def event(self, kind: str, text: str, **details: JsonValue) -> None:
        """Record what happened. On a full spool it waits in memory."""
        node = self._bus.node or ""
        event = Event(
            time_ns=time.time_ns(), node=node, kind=kind, text=text[:4096], details=details
        )
        self._events.append(event.encode())
        self._write_events()

    def _write_events(self) -> None:
        try:
            while self._events:
                self.append(Kind.EVENT, self._events[0])
                self._events.popleft()
        except SpoolFull:
            pass

    def _alarmed(self, name: str, text: str | None) -> None:
        self.event("alarm" if text else "alarm_cleared", text or f"{name} has cleared", alarm=name)

    def _describe(self, status: NodeStatus) -> None:
        status.backlog += max(self.spool.end - self._shipper.stored, 0)

    def _check(self) -> None:
        self._write_events()
        text = None
        if self._refusal and time.monotonic() - self._refusal[1] < 2:
            is_there = self._folder.exists()
            cure = "Start the archiver, or free the disk" if is_there else "Put the folder back"
            text = f"{self._refusal[0]}, so items fail safe. {cure}."
        elif self.fullness > ALARM_SHARE:
            text = (
                f"The spool of lane {self._lane} is {self.fullness:.0%} full. Check the archiver "
                "and the network; at 100% items will fail safe."
            )
        self._bus.health.alarm(f"spool {self._lane}", text)

    def _keep_syncing(self) -> None:
        while not self._closed.wait(0.02 if self._bus.stopping else SYNC_S):
            self._sync()
            self._bus.call(self._shipper.ship)

    def _sync(self) -> None:
        try:
            self.spool.sync()
        except SpoolFull as error:
            self._refusal = (str(error), time.monotonic())

    def _close(self) -> None:
        """Wait while the archiver makes progress. What is left goes out at the next start."""
        self.event("stop", "Stopped")
        shipper, end_s = self._shipper, time.monotonic() + 30
        stored, progress_s = shipper.stored, time.monotonic()
        while shipper.stored < self.spool.end and time.monotonic() < end_s:
            if shipper.stored > stored:
                stored, progress_s = shipper.stored, time.monotonic()
            answers = time.monotonic() - shipper.answered_s < SILENCE_S and self._bus.connected
            if time.monotonic() - progress_s > (2 * SILENCE_S if answers else 0.5):
                break
            shipper.ask()
            self._bus.run_until(lambda: shipper.stored >= self.spool.end, 0.05)
        self._closed.set()
        self._syncer.join()
        self._sync()
        self._bus.health.on_alarm.remove(self._alarmed)
        if shipper.stored >= self.spool.end:
            self.spool.settle()
        else:
            self._bus.health.log.warning(
                "Some records are not yet archived. They wait in %s for the next start.",
                self._folder,
            )
