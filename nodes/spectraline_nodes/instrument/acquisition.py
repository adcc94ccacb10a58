"""The driver's thread: open, read, and after any fault close and try again."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Queue, SimpleQueue
from typing import Any

from spectraline_nodes.bus import Bus
from spectraline_nodes.drivers import create_driver
from spectraline_nodes.instrument.arrivals import Arrival, Listener
from spectraline_nodes.instrument.driver import Instrument, Reading, Referenced
from spectraline_nodes.spool.recorder import Recorder
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import Lane
from spectraline_schemas.messages.base import Message
from spectraline_schemas.messages.context import Axis
from spectraline_schemas.topics import Topic

RETRY_S = 0.5
MAX_HANDED_READS = 16


class Acquisition:
    """Also the driver's `Bench`. `opened` and `deliver` are called on the node's thread."""

    def __init__(
        self,
        bus: Bus,
        lane: Lane,
        recorder: Recorder,
        opened: Callable[[Axis | None], None],
        deliver: Callable[[Sequence[Reading]], None],
    ) -> None:
        assert lane.instrument
        self.line, self.lane, self.stopping = bus.line, lane, threading.Event()
        self._bus, self._opened, self._deliver = bus, opened, deliver
        self._recorder = recorder
        self.exposure: Mapping[str, float | str] | None = None
        self._ended = threading.Event()
        self._handed = 0
        self._allowed = 0
        self._allowance = threading.Condition()
        self._slots = threading.Semaphore(MAX_HANDED_READS)
        self._reads: deque[Sequence[Reading]] = deque()
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self.driver: Instrument = create_driver(lane.instrument, self)
        self._referenced = self.driver if isinstance(self.driver, Referenced) else None
        self._thread = threading.Thread(target=self._acquire, name="driver", daemon=True)

    @property
    def folder(self) -> Path:
        return self.line.node_folder("instrument", self.lane.name)

    def listen[M: Message](self, topic: Topic[M]) -> Queue[Arrival[M]]:
        return Listener(self._bus, self.lane, topic).queue

    def alarm(self, name: str, text: str | None) -> None:
        self._bus.call(lambda: self._bus.health.alarm(name, text))

    def record(self, kind: str, text: str) -> None:
        self._bus.call(partial(self._recorder.event, kind, text))

    def reopened(self, axis: Axis | None) -> None:
        if self._referenced:
            self.exposure = dict(self._referenced.exposure())
        self._bus.call(partial(self._opened, axis))

    def room(self, timeout_s: float) -> int:
        with self._allowance:
            self._allowance.wait_for(
                lambda: self._allowed > self._handed or self.stopping.is_set(), timeout_s
            )
            return max(self._allowed - self._handed, 0)

    def allow(self, total_items: int) -> None:
        with self._allowance:
            self._allowed = total_items
            self._allowance.notify()

    def submit[T](self, job: Callable[[], T]) -> Future[T]:
        """Use the driver on its own thread, between two reads."""
        future: Future[T] = Future()
        self._jobs.put((job, future))
        return future

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self.stopping.set()
        self.allow(0)
        self._bus.run_until(self._ended.is_set, 3)

    def _acquire(self) -> None:
        while not self.stopping.is_set():
            try:
                self._read_until_stopped(self.driver.open())
            except Exception as error:
                self.alarm("instrument", str(error) or type(error).__name__)
            with suppress(Exception):
                self.driver.close()
            while not self._jobs.empty():
                failure = InputError("The instrument is not working; see `spectraline status`.")
                self._jobs.get()[1].set_exception(failure)
            self.stopping.wait(RETRY_S)
        self._bus.call(self._ended.set)  # Behind its last readings.

    def _read_until_stopped(self, axis: Axis | None) -> None:
        self.reopened(axis)
        proven_s: float | None = time.monotonic() + RETRY_S
        while not self.stopping.is_set():
            while not self._jobs.empty():
                self._do(*self._jobs.get())
            if readings := self.driver.read():
                self._handed += len(readings)
                self._slots.acquire()
                self._reads.append(readings)
                self._bus.call(self._hand_over)
            # A fault that returns at the first read must not make the alarm flicker.
            if proven_s and time.monotonic() > proven_s:
                proven_s = None
                self.alarm("instrument", None)

    def _do(self, job: Callable[[], Any], future: Future[Any]) -> None:
        try:
            result = job()
            self.reopened(None)
        except InputError as error:
            future.set_exception(error)
        except Exception as error:
            future.set_exception(InputError(f"The instrument failed: {error}"))
            raise
        else:
            future.set_result(result)

    def _hand_over(self) -> None:
        """All that has been read by now, so that a node that is behind sends fewer messages."""
        if reads := [self._reads.popleft() for _ in range(len(self._reads))]:
            self._slots.release(len(reads))
            self._deliver([reading for read in reads for reading in read])
