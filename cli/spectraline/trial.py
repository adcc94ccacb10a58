"""A fresh line that lives as long as one command: what `demo` and `replay` share."""

import math
import time
from array import array
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from spectraline.supervisor.supervisor import POLL_S, supervise
from spectraline_models.runtime.model import Model
from spectraline_nodes.bus import Delivery
from spectraline_nodes.operator import connect
from spectraline_schemas import topics
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import read_line
from spectraline_schemas.messages.items import Sorted
from spectraline_schemas.messages.status import NodeStatus

NOT_GRADED = {"late", "missed", "unsynced", "unknown_hash", "spool_full"}
LATENCIES_KEPT = 1 << 21


class Tally:
    """What the sorter has reported."""

    def __init__(self) -> None:
        self.items = 0
        self.outcomes = Counter[tuple[str, str | None, int]]()
        """By status, grade and outlet."""
        self._latencies_ms = array("f")
        self._first_s, self._last_s = math.inf, -math.inf

    def add(self, delivery: Delivery[Sorted]) -> None:
        items = delivery.message.items
        self.items += len(items)
        self.outcomes.update([(item["status"], item["grade"], item["outlet"]) for item in items])
        self._latencies_ms.extend([ms for item in items if (ms := item["latency_ms"]) is not None])
        if len(self._latencies_ms) > 2 * LATENCIES_KEPT:
            del self._latencies_ms[:LATENCIES_KEPT]
        self._last_s = delivery.arrived_ns / 1e9
        self._first_s = min(self._first_s, self._last_s - (items[0]["latency_ms"] or 0) / 1000)

    def figures(self) -> dict[str, Any]:
        statuses = Counter[str]()
        for (status, _, _), count in self.outcomes.items():
            statuses[status] += count
        graded = self.items - sum(statuses[status] for status in NOT_GRADED)
        p50_ms, p99_ms = np.percentile(self._latencies_ms or [0], [50, 99]).round(3).tolist()
        return {
            "items": self.items,
            "items_per_s": round(graded / max(self._last_s - self._first_s, 1e-6), 1),
            "p50_ms": p50_ms,
            "p99_ms": p99_ms,
            "statuses": dict(statuses),
        }

    def summary(self) -> str:
        if not self.items:
            return "No items yet."
        figures = self.figures()
        lines = [
            "{items:,} items, {items_per_s:,.0f} a second; from trigger to decision "
            "{p50_ms:.1f} ms (p50) and {p99_ms:.1f} ms (p99).".format_map(figures)
        ]
        outlets = Counter[tuple[int, str]]()
        for (status, grade, outlet), count in self.outcomes.items():
            outlets[outlet, grade or "no grade" if status == "ok" else status] += count
        for (outlet, why), count in sorted(outlets.items()):
            lines.append(f"  outlet {outlet}  {why:<12} {count:>9,}  {count / self.items:6.1%}")
        return "\n".join(lines)


def write_line(
    folder: Path, model: Model, instrument: Mapping[str, Any], travel_ms: float, **keys: Any
) -> Path:
    """One lane, in which each grade has its own outlet from 1 up. Keys set to None are left out."""
    model.save(folder / "trial.model")
    outlets = {grade: outlet for outlet, grade in enumerate(model.grade_names, 1)}
    sorter = {"kind": "log", "travel_ms": travel_ms + 20, "lead_ms": 20, "outlets": outlets}
    lane = {
        "name": "1",
        "instrument": {key: value for key, value in instrument.items() if value is not None},
        "sorter": sorter | {"sample": len(outlets) + 1},
    }
    table = {key: value for key, value in keys.items() if value is not None}
    path = folder / "line.toml"
    path.write_text(tomli_w.dumps(table | {"model": "trial.model", "lanes": [lane]}), "utf-8")
    return path


def run_trial(line_file: Path, items: int | None, show: Callable[[Tally], object]) -> Tally:
    """Run until so many items are sorted and archived, or until Ctrl-C."""
    tally, backlogs = Tally(), dict[str, int]()

    def note_backlog(delivery: Delivery[NodeStatus]) -> None:
        if delivery.message.node in ("instrument", "sorter") and not delivery.retained:
            backlogs[delivery.message.node] = delivery.message.backlog

    with ExitStack() as stack:
        line = read_line(line_file)
        # A named broker that is down is reported once, before six nodes each complain of it.
        early = stack.enter_context(connect(line)) if line.broker else None
        supervisor = stack.enter_context(supervise(line_file))
        bus = early or stack.enter_context(connect(line))
        bus.subscribe(topics.SORTED, tally.add)
        bus.subscribe(topics.STATUS, note_backlog)
        shown_s = 0.0
        while not supervisor.interrupted and (items is None or tally.items < items):
            bus.run_until(lambda: tally.items == items, POLL_S)
            supervisor.poll()
            if items and any(child.restarts for tier in supervisor.tiers for child in tier):
                raise InputError("A process of the line died, so the count cannot be trusted.")
            if time.monotonic() - shown_s > 0.25:
                shown_s = time.monotonic()
                show(tally)
        show(tally)
        supervisor.stop(lambda seconds: bus.run_until(lambda: False, seconds))
    if any(backlogs.values()):
        raise InputError("The archiver did not store every item. Check the archive's disk.")
    return tally
