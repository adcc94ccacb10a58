"""All that the console hears of the line. It lives on the bus's thread."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.console.counts import Counts, Outcome
from spectraline_nodes.console.glimpses import Glimpses, Outline, Spectrum
from spectraline_nodes.console.recent import Recent, Second
from spectraline_nodes.console.verdict import Verdict, judge
from spectraline_nodes.roll import Roll, title
from spectraline_schemas import topics
from spectraline_schemas.messages.context import Reference
from spectraline_schemas.messages.drift import Drift
from spectraline_schemas.messages.items import Sorted, SortedItem
from spectraline_schemas.messages.status import LaneState, NodeStatus

RESTART_SHOWN_S = 30
"""`run` restarts a node faster than anyone would see it missing."""


@dataclass(frozen=True)
class LaneView:
    state: LaneState | None
    model: Outline | None
    reference: Reference | None
    spectrum: Spectrum | None
    items_per_s: float
    items: list[SortedItem]
    seconds: list[Second]
    target: str | None
    drift: Drift | None


@dataclass(frozen=True)
class View:
    """Some lanes at one moment, for another thread to read."""

    verdict: Verdict
    lanes: dict[str, LaneView]
    counts: Counter[Outcome]
    nodes: list[NodeStatus]
    restarted: list[str]


class Watch:
    def __init__(self, bus: Bus) -> None:
        self.line, self._bus = bus.line, bus
        self._roll, self._counts, self._glimpses = Roll(bus), Counts(bus), Glimpses(bus)
        self._recent = {lane.name: Recent() for lane in bus.line.lanes}
        self._states: dict[str, LaneState] = {}
        self._drifts: dict[str, Drift] = {}
        self._last_running: dict[str, NodeStatus] = {}
        self._restarted_s: dict[str, float] = {}
        bus.subscribe(topics.SORTED, self._sorted)
        bus.subscribe(topics.STATUS, self._reported)
        bus.subscribe(topics.DRIFT, lambda got: self._drifts.update({got.lane: got.message}))
        bus.every(0.25, lambda: self._counts.tend({n: s.lot for n, s in self._states.items()}))

    async def view(self, lane: str | None) -> View:
        """For the web server's thread. None is every lane."""
        return await self._on_bus(lambda: self._view(lane))

    async def _on_bus[T](self, task: Callable[[], T]) -> T:
        future = Future[T]()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(task())
                except Exception as error:
                    future.set_exception(error)

        self._bus.call(run)
        return await asyncio.wrap_future(future)

    def _sorted(self, delivery: Delivery[Sorted]) -> None:
        if recent := self._recent.get(delivery.lane):
            items = delivery.message.items
            recent.add(items)
            self._counts.add(delivery.lane, items)
            self._bus.health.count(len(items))

    def _reported(self, delivery: Delivery[NodeStatus]) -> None:
        status, name = delivery.message, title(delivery.message)
        self._states |= status.lanes
        if status.state == "running" and not delivery.retained:
            last = self._last_running.get(name, status)
            # In a container, every start has the same process id.
            if last.pid != status.pid or last.items > status.items:
                self._restarted_s[name] = time.monotonic()
            self._last_running[name] = status

    def _view(self, only: str | None) -> View:
        lanes, nodes = self.line.lane_names(only), self._roll.statuses(only)
        since_s = time.monotonic() - RESTART_SHOWN_S
        running = (title(status) for status in nodes if status.state == "running")
        restarted = [name for name in running if self._restarted_s.get(name, since_s) > since_s]
        if self._bus.connected:
            recent = {lane: self._recent[lane] for lane in lanes}
            verdict = judge(nodes, recent, self._roll.halted(), restarted)
        else:
            alarm = (
                f"{self._bus.problem or ''} Start the line, or check the broker and the network."
            )
            verdict = Verdict("stopped", "The console cannot hear the line.", [alarm.strip()])
        counts = Counter({key: n for key, n in self._counts.all().items() if key.lane in lanes})
        return View(verdict, {lane: self._lane(lane) for lane in lanes}, counts, nodes, restarted)

    def _lane(self, lane: str) -> LaneView:
        state, recent = self._states.get(lane), self._recent[lane]
        return LaneView(
            state=state,
            model=self._glimpses.models.get((lane, state.model)) if state else None,
            reference=self._glimpses.references.get((lane, state.reference)) if state else None,
            spectrum=self._glimpses.spectra.get(lane),
            items_per_s=recent.items_per_s(),
            items=list(recent.items),
            seconds=recent.whole_seconds(),
            target=recent.target,
            drift=self._drifts.get(lane),
        )
