"""The thread that writes, so that the node answers while the disk is slow."""

import errno
import os
import threading
import time
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue

from spectraline_data.archive.rows import Load
from spectraline_data.archive.store import Store
from spectraline_nodes.bus import Bus
from spectraline_schemas.errors import InputError

RETRY_S = 0.5
TIDY_S = 1


class Writer:
    """Stores loads in order. One that fails is tried again, and never dropped."""

    def __init__(self, bus: Bus, store: Store, written: Callable[[Load], object]) -> None:
        self._bus, self._store, self._written = bus, store, written
        self._loads = SimpleQueue[Load | None]()
        self._stopping = threading.Event()
        self.failing = self._finished = False
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, load: Load) -> None:
        self._loads.put(load)

    def stop(self) -> None:
        """Write what is waiting and seal, unless the disk refuses: the spools still have it all."""
        self._stopping.set()
        self._loads.put(None)
        self._bus.run_until(lambda: self._finished)

    def _work(self) -> None:
        tidied_s = 0.0
        while True:
            if time.monotonic() - tidied_s >= TIDY_S:
                self._attempt("sealing", self._store.tidy)
                tidied_s = time.monotonic()
            try:
                load = self._loads.get(timeout=TIDY_S)
            except Empty:
                continue
            if load is None or not self._write(load):
                break
            del load
        self._attempt("sealing", self._store.close)
        self._bus.call(self._finish)

    def _finish(self) -> None:
        self._finished = True

    def _write(self, load: Load) -> bool:
        while not self._attempt("writing", partial(self._store.write, load)):
            self.failing = True
            if self._stopping.wait(RETRY_S):
                return False
            self._attempt("sealing", self._store.remove_merged)
        self.failing = False
        self._bus.call(partial(self._written, load))
        return True

    def _attempt(self, alarm: str, task: Callable[[], object]) -> bool:
        problem = None
        try:
            task()
        except InputError as error:
            problem = str(error)
        except Exception as error:
            problem = self._explain(error)
        if problem or alarm in self._bus.health.status.alarms:
            self._bus.call(partial(self._bus.health.alarm, alarm, problem))
        return problem is None

    def _explain(self, error: Exception) -> str:
        root, number = self._store.root, getattr(error, "errno", None)
        if number in (errno.ENOSPC, errno.EDQUOT):
            return (
                f"The disk of {root} is full, and records wait in the spools. "
                "Free some space, or set keep_spectra_days."
            )
        why = os.strerror(number) if number else f"{type(error).__name__}: {error}"
        return f"Cannot write to {root} ({why:.300}). Check its disk and permissions."
