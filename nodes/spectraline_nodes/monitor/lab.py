"""Charts of the error against the lab, from the archive."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from spectraline_data.archive.layout import Part, current_parts
from spectraline_data.archive.safe import safe_query
from spectraline_models.drift import ControlChart, bias_chart, miss_chart
from spectraline_nodes.bus import Bus
from spectraline_schemas.errors import InputError

LOOK_S = 5
RETRY_S = 300
QUERY_S = 300
MAX_CHECKS = 10_000
INTERVAL_MISSES = 0.1
_QUERY = """
SELECT p.lane, p.model, p.target, epoch_ns(p.time), p.value - lab.value, (high - low) / 2,
    coalesce(lab.value NOT BETWEEN low AND high, lower(lab.label) != lower(p.label)) AS missed,
    confidence
FROM predictions p JOIN lab
    ON p.stream = lab.stream AND p.sequence = lab.sequence AND lower(p.target) = lower(lab.target)
SEMI JOIN (FROM items WHERE status = 'ok') i ON i.stream = lab.stream AND i.sequence = lab.sequence
WHERE p.line = '{line}' AND missed IS NOT NULL
ORDER BY p.time DESC, p.sequence DESC LIMIT {limit}"""


class Check(NamedTuple):
    """A prediction that the lab has checked."""

    lane: str
    model: str
    target: str
    time_ns: int
    error: float | None
    half_width: float | None
    missed: bool
    confidence: float | None


class LabChecks:
    """Reads the archive, off the bus's thread, whenever a lab sheet has been imported."""

    def __init__(self, bus: Bus) -> None:
        self.latest: list[Check] = []
        """Oldest first."""
        self._bus = bus
        self._read: list[Part] = []
        self._look()

    def _look(self) -> None:
        threading.Thread(target=self._refresh, name="lab", daemon=True).start()

    def _refresh(self) -> None:
        line, problem = self._bus.line, None
        try:
            if (parts := current_parts(line.archive, "lab", line.line)) != self._read:
                query = _QUERY.format(line=line.line, limit=MAX_CHECKS)
                rows = safe_query(line.archive, query, MAX_CHECKS, QUERY_S).rows
                self.latest, self._read = [Check(*row) for row in reversed(rows)], parts
        except (InputError, OSError) as error:
            problem = f"Cannot compare with the lab; check the archive's folder. {error}"
        self._bus.call(lambda: self._refreshed(problem))

    def _refreshed(self, problem: str | None) -> None:
        self._bus.health.alarm("lab", problem)
        self._bus.later(RETRY_S if problem else LOOK_S, self._look)


def lab_charts(checks: Iterable[Check]) -> dict[str, ControlChart]:
    """For one model on one lane. The limits are what the model promised, so nothing is learnt."""
    by_target = defaultdict[str, list[Check]](list)
    for check in checks:
        by_target[check.target].append(check)
    charts = {}
    for target, own in by_target.items():
        if half_width := own[-1].half_width:
            bias = charts[f"bias:{target}"] = bias_chart(half_width)
            for check in own:
                # One mistyped lab value must not raise the alarm by itself.
                bias.add(check.time_ns, max(-2 * half_width, min(check.error or 0, 2 * half_width)))
            expected = INTERVAL_MISSES
        elif own[-1].confidence is not None:
            expected = 1 - fmean(check.confidence or 0 for check in own)
        else:
            continue
        misses = charts[f"misses:{target}"] = miss_chart(expected)
        for check in own:
            misses.add(check.time_ns, check.missed)
    return charts
