"""Asking a running line's monitor for its control charts."""

from collections.abc import Callable

from spectraline_nodes.bus import Bus
from spectraline_schemas import topics
from spectraline_schemas.errors import InputError
from spectraline_schemas.messages.drift import AcceptDrift, Drift

LISTEN_S = 10


class Charts:
    """Waits for the monitor itself, since the broker keeps the charts of one that has stopped."""

    def __init__(self, bus: Bus, lanes: list[str]) -> None:
        self.heard: dict[str, Drift] = {}
        """By lane."""
        self._bus, self._lanes = bus, lanes
        alive = set[bool]()
        bus.subscribe(topics.DRIFT, lambda got: self.heard.update({got.lane: got.message}))
        bus.subscribe(topics.STATUS, lambda got: alive.add(not got.retained), node="monitor")
        self._await(lambda: True in alive and self.heard.keys() >= set(lanes))

    def accept(self, by: str) -> None:
        """Take the lanes as they are now for normal."""
        before = {lane: self.heard[lane].accepted_ns for lane in self._lanes}
        for lane in self._lanes:
            self._bus.publish(topics.ACCEPT_DRIFT, AcceptDrift(by=by), lane=lane)
        self._await(lambda: all(self.heard[lane].accepted_ns != before[lane] for lane in before))

    def _await(self, done: Callable[[], bool]) -> None:
        if not self._bus.run_until(done, LISTEN_S):
            raise InputError(
                "The monitor does not answer. Add [monitor] to the line file, and restart."
            )
