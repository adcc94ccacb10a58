"""Runs a node in this process: logging, signals, locks and a clean shutdown."""

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from spectraline_nodes.bus import Bus
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import Line, read_line
from spectraline_schemas.memory import reuse_freed_memory

SUPERVISED = "SPECTRALINE_SUPERVISED"
"""Set by `run`, which holds the node's standard input open for as long as it wants the node."""
LINE_COPY = "SPECTRALINE_LINE_COPY"
"""Set by `run`: the line file as it was at the start, which a restarted node must keep to."""
SHUTDOWN_S = 60


def own_line(line_file: Path) -> Line:
    """The settings of the line that this process is a part of."""
    copy = os.environ.get(LINE_COPY)
    return read_line(line_file, Path(copy) if copy else None)


def serve(bus: Bus, start: Callable[[Bus], object]) -> None:
    """Let `start` subscribe its handlers, then run them until told to stop."""
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s", datefmt="%H:%M:%S")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: bus.stop())
    if os.environ.get(SUPERVISED):
        threading.Thread(target=_stop_with_supervisor, args=(bus,), daemon=True).start()
    start(bus)
    reuse_freed_memory()
    # Keep the collector away from all that was imported, and let no thread hold up the loop.
    gc.freeze()
    sys.setswitchinterval(0.0005)
    bus.run()


def _stop_with_supervisor(bus: Bus) -> None:
    while os.read(0, 1024):
        pass
    bus.stop()
    threading.Event().wait(SHUTDOWN_S)
    os._exit(1)


def give_way() -> None:
    """For a node whose work can wait, as items on the belt cannot."""
    os.nice(5)


def claim(folder: Path, name: str, refusal: str) -> Callable[[], None]:
    """Take a lock that ends with the process, and return the function that releases it."""
    from filelock import FileLock, Timeout  # Middle nodes need no lock, and start sooner so.

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / f"{name}.lock", thread_local=False)
    try:
        lock.acquire(timeout=0.2)
    except Timeout:
        raise InputError(refusal) from None
    return lock.release
