"""What an instrument's driver must do, and what it is given.

A driver is made by `create(settings, bench)`, which refuses bad settings with InputError. All its
methods then run on one thread of its own. When `open` or `read` raises, the node raises an alarm
with the error's text, calls `close`, and keeps trying to `open` it again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from queue import Queue
from threading import Event
from typing import Protocol, runtime_checkable

from spectraline_nodes.instrument.arrivals import Arrival
from spectraline_schemas.line import Lane, Line
from spectraline_schemas.messages.base import Message
from spectraline_schemas.messages.context import Axis, ReferenceSpectrum
from spectraline_schemas.messages.items import Status
from spectraline_schemas.spectra import Floats
from spectraline_schemas.topics import Topic


@dataclass(slots=True)
class Reading:
    """One item."""

    clock_ns: int
    """`time.monotonic_ns()` when it passed the sensor."""
    values: Floats | None = None
    """Its spectrum, shape (n_bands,); None if none could be taken."""
    axis: Axis | None = None
    """Required with `values`. Pass the same object each time, since it caches its hash."""
    status: Status = "ok"
    sample_id: str | None = None
    """A typed or scanned id comes before it. With neither, the item gets a counted one."""
    item_number: int | None = None
    """The PLC's own number for it."""
    position: float | None = None
    lane: str | None = None
    """For a camera that feeds several."""


class Instrument(Protocol):
    def open(self) -> Axis | None:
        """Get ready, and return the axis if it is known before the first item."""

    def read(self) -> Sequence[Reading]:
        """The items that are ready. With none, return after a second at the most."""

    def close(self) -> None: ...


@runtime_checkable
class Referenced(Protocol):
    """An instrument that gives counts, and can measure a dark and a white."""

    def exposure(self) -> Mapping[str, float | str]:
        """The settings in force. References taken under other settings are void."""

    def measure_reference(self, kind: str) -> ReferenceSpectrum:
        """Average what is before it now. Refuse a saturated one with InputError."""


@runtime_checkable
class SelfReferencing(Referenced, Protocol):
    """It has a shutter and a tile of its own, so the node renews its references unasked."""

    needs_no_operator: bool


@runtime_checkable
class SelfExposing(Protocol):
    def find_exposure(self) -> None:
        """Suit the exposure to what is before it now, and keep that across restarts."""


@runtime_checkable
class Acknowledging(Protocol):
    def spooled(self, readings: Sequence[Reading]) -> None:
        """These are in the spool, so their source may now be marked as taken."""


class Bench(Protocol):
    """A driver's view of its node."""

    line: Line
    lane: Lane
    stopping: Event
    """Set at shutdown. Wait on this rather than sleep."""

    @property
    def folder(self) -> Path:
        """For what the driver keeps across restarts."""

    def listen[M: Message](self, topic: Topic[M]) -> Queue[Arrival[M]]:
        """This lane's messages on a topic. Call it in `create`."""

    def alarm(self, name: str, text: str | None) -> None:
        """Say what is wrong and what to do; None clears the alarm."""

    def record(self, kind: str, text: str) -> None:
        """Add an event to the archive."""

    def reopened(self, axis: Axis | None) -> None:
        """For a driver that reconnects by itself: its axis or its exposure may have changed."""

    def room(self, timeout_s: float) -> int:
        """For a source that can wait: how many items the line can take now, 0 after a timeout."""
