"""Alarms that a driver raises from its own thread."""

import time
from collections.abc import Callable

LINGER_S = 5
"""Long enough for a passing fault to be seen, and for repeats of it to count as one."""


class Alarms:
    """Passes on only what has changed, and clears the alarms of passing faults."""

    def __init__(self, report: Callable[[str, str | None], None]) -> None:
        self._report = report
        self._texts: dict[str, str | None] = {}
        self._ends_s: dict[str, float] = {}

    def __contains__(self, name: str) -> bool:
        return self._texts.get(name) is not None

    def set(self, name: str, text: str | None) -> None:
        """A state that lasts until it is set to None."""
        self._ends_s.pop(name, None)
        if self._texts.get(name) != text:
            self._texts[name] = text
            self._report(name, text)

    def flash(self, name: str, text: str) -> None:
        """Something that happened, and is over."""
        self.set(name, text)
        self._ends_s[name] = time.monotonic() + LINGER_S

    def expire(self) -> None:
        for name in [name for name, end_s in self._ends_s.items() if end_s < time.monotonic()]:
            del self._ends_s[name]
            self.set(name, None)
