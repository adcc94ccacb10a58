"""What an actuator's driver must do, and what it is given.

A driver is made by `create(settings, gate)`, which refuses bad settings with InputError. Its
methods are called from the sorter's loop and must not block: talk to hardware on a thread.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol


class Action(NamedTuple):
    """Send one item to an outlet."""

    stream: str
    sequence: int
    outlet: int
    due_ns: int
    """`time.monotonic_ns()` when the item reaches the gate."""
    item_number: int | None = None
    """The PLC's own number for it."""


class Actuator(Protocol):
    def act(self, actions: Sequence[Action]) -> None:
        """Carry out each action at most once, and report each to `Gate.confirm`."""

    def beat(self) -> None:
        """Called ten times a second by the deciding loop itself, while it can hear the line."""

    def close(self) -> None:
        """Leave the hardware in its safe state."""


@dataclass(frozen=True)
class Gate:
    """A driver's view of its node. The functions may be called from any thread."""

    folder: Path
    """For what the driver keeps across restarts."""
    confirm: Callable[[Sequence[Action], bool], None]
    """Whether these were carried out. One not reported 2 s after it was due counts as not."""
    alarm: Callable[[str, str | None], None]
    """An alarm's name, then what is wrong and what to do; None clears it."""
