"""Items by outcome, for today and for each lane's lot: the same numbers as the archive's."""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import NamedTuple

from spectraline_data.archive.safe import safe_query
from spectraline_nodes.bus import Bus
from spectraline_schemas.errors import InputError
from spectraline_schemas.messages.items import SortedItem

FIRST_LOOK_S = 2
LAST_LOOK_S = 1800
QUERY_S = 120
# Lots are named in hexadecimal, so that no name can be read as SQL.
_QUERY = """
SELECT lane, lot, time >= make_timestamptz({midnight_us}), status, grade, route, count(*)
FROM items
WHERE line = '{line}' AND time < make_timestamptz({cut_us}) AND time >= least(
    make_timestamptz({midnight_us}),
    (SELECT min(time) FROM lots WHERE line = '{line}' AND lower(hex(lot)) IN {lots}))
GROUP BY ALL"""


class Outcome(NamedTuple):
    lane: str
    lot: str | None
    is_today: bool
    status: str
    grade: str | None
    route: str


class Counts:
    """Items after a cut in time are counted as they are heard, and those before it by the archive.

    The archive trails the line, so it is asked again and again, ever more rarely. What was heard
    and what is archived can both only fall short, so the greater count is the truer.
    """

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._before, self._archived, self._after = (Counter[Outcome]() for _ in range(3))
        self._lots: Mapping[str, str | None] = {}
        self._midnight_us, self._cut_us = _midnight_us(), 0
        self._dropped = 0
        self._reading = threading.Lock()
        bus.on_connect.append(self._cut)

    def all(self) -> Counter[Outcome]:
        return (self._before | self._archived) + self._after

    def add(self, lane: str, items: Iterable[SortedItem]) -> None:
        for i in items:
            time_us = i["time_ns"] // 1000
            is_today = time_us >= self._midnight_us
            tally = self._before if time_us < self._cut_us else self._after
            tally[Outcome(lane, i["lot"], is_today, i["status"], i["grade"], i["route"])] += 1

    def tend(self, lots: Mapping[str, str | None]) -> None:
        """Turn to the archive when a lot or a day has begun, or when items have gone unheard."""
        now = lots, _midnight_us(), self._bus.health.status.dropped
        if now != (self._lots, self._midnight_us, self._dropped):
            self._lots, _, self._dropped = now
            self._cut()

    def _cut(self) -> None:
        midnight_us, kept = _midnight_us(), Counter[Outcome]()
        for outcome, count in self.all().items():
            is_today = outcome.is_today and midnight_us == self._midnight_us
            if is_today or (outcome.lot and outcome.lot == self._lots.get(outcome.lane)):
                kept[outcome._replace(is_today=is_today)] += count
        self._before, self._archived, self._after = kept, Counter(), Counter()
        # A little ahead, since the broker takes a moment to honour a new subscription.
        self._midnight_us, self._cut_us = midnight_us, time.time_ns() // 1000 + 500_000
        self._bus.later(0.5, partial(self._look, self._cut_us, FIRST_LOOK_S))

    def _look(self, cut_us: int, pause_s: float) -> None:
        def read() -> None:
            rows = []
            # Without the archive's folder, the console counts what it hears.
            with self._reading, suppress(InputError):
                if cut_us == self._cut_us:
                    rows = safe_query(line.archive, query, 100_000, QUERY_S).rows
            self._bus.call(partial(take, Counter({Outcome(*row[:-1]): row[-1] for row in rows})))

        def take(archived: Counter[Outcome]) -> None:
            if cut_us == self._cut_us:
                self._archived |= archived
                self._bus.later(pause_s, partial(self._look, cut_us, min(2 * pause_s, LAST_LOOK_S)))

        line, lots = self._bus.line, {lot.encode().hex() for lot in self._lots.values() if lot}
        query = _QUERY.format(
            line=line.line, midnight_us=self._midnight_us, cut_us=cut_us, lots=["", *lots]
        )
        threading.Thread(target=read, name="counts", daemon=True).start()


def _midnight_us() -> int:
    return (
        int(datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).timestamp()) * 10**6
    )
