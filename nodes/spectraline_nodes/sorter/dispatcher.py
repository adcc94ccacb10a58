"""Carries out decisions: commit, act at most once, then record whether the action was confirmed."""

import itertools
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path

from spectraline_nodes.bus import Bus
from spectraline_nodes.drivers import create_driver
from spectraline_nodes.sorter.decider import Decision, unheard
from spectraline_nodes.sorter.driver import Action, Actuator, Gate
from spectraline_nodes.sorter.journal import Journal
from spectraline_nodes.sorter.ranges import Ranges
from spectraline_nodes.spool.frames import Kind
from spectraline_nodes.spool.log import SpoolFull
from spectraline_nodes.spool.recorder import Recorder
from spectraline_schemas import topics
from spectraline_schemas.limits import MAX_BATCH
from spectraline_schemas.line import Lane
from spectraline_schemas.messages.items import Sorted, SortedItem

CONFIRMATION_NS = 2_000_000_000
LAST_ITEMS_S = 20


class Dispatcher:
    def __init__(self, bus: Bus, lane: Lane, folder: Path) -> None:
        self._bus, self._lane = bus, lane
        self.journal = Journal()
        self.recorder = Recorder(bus, lane, folder, self.journal.checkpoint)
        self.journal.restore(self.recorder.spool.recovered)
        self.recorder.spool.recovered.clear()
        self.unconfirmed: dict[Action, SortedItem] = {}
        # After a crash nobody knows whether these were acted on. They never are again.
        self._finished = deque(self.journal.acting.values())
        self._refused: dict[str, Ranges] = defaultdict(Ranges)
        """Items that failed safe because the spool was full, and still lack a record."""
        gate = Gate(
            folder,
            confirm=lambda actions, done: bus.call(lambda: self._confirm(actions, done)),
            alarm=lambda name, text: bus.call(lambda: bus.health.alarm(name, text)),
        )
        self.actuator: Actuator = create_driver(lane.sorter, gate)
        bus.every(0.1, self._tidy)

    def carry_out(self, decisions: Sequence[Decision]) -> None:
        items = [item for item, _ in decisions]
        actions = {action: item for item, action in decisions if action}
        try:
            self.recorder.append(Kind.PRIVATE, self.journal.commitment(items))
        except SpoolFull:
            for item in items:
                self._refused[item["stream"]].add(item["sequence"])
            if actions:
                self.actuator.act([self._made_safe(action) for action in actions])
            return
        self.journal.commit(items)
        if len(actions) < len(items):
            self._finished.extend(item for item, action in decisions if not action)
            self._bus.call(self._report)
        if actions:
            self.unconfirmed |= actions
            self.actuator.act(list(actions))

    def close(self) -> None:
        """Let items that are on their way reach the gate, then leave it safe."""
        self._bus.run_until(lambda: not self.unconfirmed, LAST_ITEMS_S)
        self.actuator.close()
        self._bus.call(lambda: self._confirm(list(self.unconfirmed), False))

    def _made_safe(self, action: Action) -> Action:
        safe, further_ms = self._lane.sorter.fail_safe, self._lane.sorter.further_ms
        later_ms = further_ms.get(safe, 0) - further_ms.get(action.outlet, 0)
        return action._replace(outlet=safe, due_ns=action.due_ns + int(later_ms * 1e6))

    def _confirm(self, actions: Sequence[Action], done: bool) -> None:
        for action in actions:
            if item := self.unconfirmed.pop(action, None):
                item["confirmed"] = done
                self._finished.append(item)
        self._report()

    def _report(self) -> None:
        while items := list(itertools.islice(self._finished, MAX_BATCH)):
            if not self._record(items, past_limit=True):
                return
            for _ in items:
                self._finished.popleft()

    def _record(self, items: list[SortedItem], past_limit: bool) -> bool:
        payload = Sorted.model_construct(items=items).encode()
        try:
            self.recorder.append(Kind.SORTED, payload, past_limit=past_limit)
        except SpoolFull:
            return False
        self.journal.report(items)
        self._bus.publish_encoded(topics.SORTED, payload, lane=self._lane.name)
        return True

    def _tidy(self) -> None:
        overdue_ns = time.monotonic_ns() - CONFIRMATION_NS
        self._confirm([action for action in self.unconfirmed if action.due_ns < overdue_ns], False)
        safe = self._lane.sorter.fail_safe
        for stream, refused in list(self._refused.items()):
            for batch in itertools.batched(
                itertools.islice(refused, 4096), MAX_BATCH, strict=False
            ):
                items = [unheard(stream, n, "spool_full", safe, time.time_ns()) for n in batch]
                if not self._record(items, past_limit=False):
                    return
                refused.discard_below(batch[-1] + 1)
            if not refused.edges:
                del self._refused[stream]
