"""The timing of a source that makes up its own items."""

import math
import time

from spectraline_nodes.instrument.driver import Bench
from spectraline_schemas.limits import MAX_BATCH

WAIT_S = 0.2
TICK_S = 0.003
"""Items that are closer than this pass in groups, or making them would take a core."""


class Pacer:
    """At a rate it waits once for the line to be up, and then for nothing, like a belt."""

    def __init__(self, rate: float, items: int | None, bench: Bench) -> None:
        self._rate, self._items, self._bench = rate, items or math.inf, bench
        self._given = 0
        self._start_s: float | None = None

    def due(self) -> range:
        """The numbers of the items that pass now."""
        if self._given >= self._items:
            self._bench.stopping.wait(WAIT_S)
            count = 0
        elif not self._rate:
            count = self._bench.room(WAIT_S)
        else:
            count = self._wait_for_belt()
        first = self._given
        self._given = int(min(first + min(count, MAX_BATCH), self._items))
        return range(first, self._given)

    def _wait_for_belt(self) -> int:
        if self._start_s is None:
            if not self._bench.room(WAIT_S):
                return 0
            self._start_s = time.monotonic()
        early_s = self._start_s + self._given / self._rate - time.monotonic()
        if early_s > -TICK_S and self._rate > 1 / TICK_S:
            time.sleep(early_s + TICK_S)
        elif early_s > 0:
            time.sleep(min(early_s, WAIT_S))
        elif early_s < -1:
            self._start_s -= early_s  # We were frozen, and those items have gone by.
        return math.floor((time.monotonic() - self._start_s) * self._rate) + 1 - self._given
