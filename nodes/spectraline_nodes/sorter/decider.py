"""The sorter's state machine: exactly one decision for each item, with no input or output."""

import heapq
import itertools
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from spectraline_nodes.sorter.clock import ClockOffset
from spectraline_nodes.sorter.driver import Action
from spectraline_nodes.sorter.ranges import Ranges
from spectraline_schemas.line.sorter import SorterSettings
from spectraline_schemas.messages.clock import Pong
from spectraline_schemas.messages.items import (
    GradedItem,
    SortedItem,
    Status,
    Trigger,
    TriggeredItem,
)

type Decision = tuple[SortedItem, Action | None]

MAX_EARLY = 4096
MAX_UNCLOCKED = 4096
OVERTAKING_NS = 500_000_000
"""How long a trigger may trail the pong that counts it."""


@dataclass(slots=True)
class _Stream:
    decided: Ranges
    clock: ClockOffset | None = None
    pending: dict[int, _Group] = field(default_factory=dict)
    count: int = 0
    """A trigger below this number that has not come will never come."""
    next_count: tuple[int, int] | None = None
    """A later count, and when it takes effect."""


@dataclass(slots=True)
class _Group:
    """The undecided items of one trigger message."""

    trigger: Trigger
    stream: _Stream
    items: dict[int, TriggeredItem]
    low_ns: int
    high_ns: int


def unheard(stream: str, sequence: int, status: Status, outlet: int, time_ns: int) -> SortedItem:
    """The record of an item of which only the number is known."""
    return SortedItem(
        stream=stream,
        sequence=sequence,
        sample_id=None,
        status=status,
        grade=None,
        model=None,
        outlet=outlet,
        route="fail_safe",
        confirmed=False,
        time_ns=time_ns,
        latency_ms=None,
        lot=None,
    )


class Decider:
    """Every time is the sorter's monotonic clock. Decisions collect until they are taken."""

    def __init__(
        self, settings: SorterSettings, decided: Mapping[str, Ranges], started_ns: int
    ) -> None:
        self._settings, self._started_ns = settings, started_ns
        self._travel_ns = int(settings.travel_ms * 1e6)
        self._deadline_ns = int(settings.deadline_ms * 1e6)
        self.streams = {name: _Stream(Ranges(ranges.edges)) for name, ranges in decided.items()}
        self._decisions: list[Decision] = []
        self._deadlines: list[tuple[int, int, _Group]] = []
        self._order = itertools.count()
        self._unclocked: deque[tuple[Trigger, int]] = deque(maxlen=MAX_UNCLOCKED)
        self._early: dict[tuple[str, int], GradedItem] = {}

    @property
    def undecided(self) -> int:
        return sum(len(stream.pending) for stream in self.streams.values())

    def take(self) -> list[Decision]:
        decisions, self._decisions = self._decisions, []
        return decisions

    def next_deadline_ns(self) -> int | None:
        while self._deadlines and not self._deadlines[0][2].items:
            heapq.heappop(self._deadlines)
        return self._deadlines[0][0] if self._deadlines else None

    def trigger(self, trigger: Trigger, now_ns: int) -> bool:
        """False if it must wait for a pong to vouch for its stream and its clock."""
        stream = self.streams.get(trigger.stream)
        if stream is None or stream.clock is None:
            self._unclocked.append((trigger, now_ns))
            return False
        group = _Group(trigger, stream, {}, *stream.clock.bounds(now_ns))
        for item in trigger.items:
            sequence = item["sequence"]
            if sequence in stream.pending or sequence in stream.decided:
                continue
            group.items[sequence], stream.pending[sequence] = item, group
            if not self._started_ns <= item["clock_ns"] + group.low_ns <= now_ns:
                # An earlier sorter may have acted on it, or its time cannot be true.
                self._decide(group, sequence, _ungraded(group, item, "missed"), now_ns, acts=False)
            elif "status" in item:
                self._decide(group, sequence, _ungraded(group, item, item["status"]), now_ns)
        self._schedule(group)
        if self._early:
            keys = [(trigger.stream, sequence) for sequence in group.items]
            self.graded([self._early.pop(key) for key in keys if key in self._early], now_ns)
        return True

    def graded(self, items: Iterable[GradedItem], now_ns: int) -> None:
        for item in items:
            stream, sequence = self.streams.get(item["stream"]), item["sequence"]
            if stream and (group := stream.pending.get(sequence)):
                if item["model"] == group.trigger.model:
                    self._decide(group, sequence, item, now_ns)
            elif not stream or sequence not in stream.decided:
                self._early[item["stream"], sequence] = item
                if len(self._early) > MAX_EARLY:
                    self._early = dict(itertools.islice(self._early.items(), MAX_EARLY // 2, None))

    def pong(self, pong: Pong, sent_ns: int, now_ns: int) -> None:
        for name, count in ({pong.stream: 0} | pong.streams).items():
            if name not in self.streams:
                floor = pong.recorded.get(name, 0)
                self.streams[name] = _Stream(Ranges([0, floor] if floor else []))
            stream = self.streams[name]
            stream.next_count = stream.next_count or (count, now_ns + OVERTAKING_NS)
        stream, clock = self.streams[pong.stream], ClockOffset(sent_ns, pong.clock_ns, now_ns)
        if stream.clock:
            clock.tighten_with(stream.clock)
        stream.clock = clock
        for name in self.streams.keys() - {pong.stream, *pong.streams}:
            if not self.streams[name].pending:
                del self.streams[name]
        for _ in range(len(self._unclocked)):
            trigger, arrived_ns = self._unclocked.popleft()
            if trigger.stream == pong.stream:
                self.trigger(trigger, now_ns)
            elif arrived_ns > sent_ns:
                self._unclocked.append((trigger, arrived_ns))

    def expire(self, now_ns: int) -> None:
        while (deadline_ns := self.next_deadline_ns()) is not None and deadline_ns <= now_ns:
            group = heapq.heappop(self._deadlines)[2]
            for sequence, item in list(group.items.items()):
                if item["clock_ns"] + group.low_ns + self._deadline_ns <= now_ns:
                    self._decide(group, sequence, _ungraded(group, item, "late"), now_ns)
            self._schedule(group)

    def sweep(self, now_ns: int, time_ns: int, most: int) -> None:
        """Record as missed up to `most` items that the instrument counted and we never heard."""
        for name, stream in self.streams.items():
            if stream.next_count and stream.next_count[1] <= now_ns:
                stream.count, stream.next_count = stream.next_count[0], None
            gaps = (n for n in stream.decided.gaps(stream.count) if n not in stream.pending)
            for sequence in list(itertools.islice(gaps, most)):
                stream.decided.add(sequence)
                record = unheard(name, sequence, "missed", self._settings.fail_safe, time_ns)
                self._decisions.append((record, None))

    def abandon(self, now_ns: int) -> None:
        """At shutdown, decide what is still pending."""
        for _, _, group in self._deadlines:
            for sequence, item in list(group.items.items()):
                self._decide(group, sequence, _ungraded(group, item, "late"), now_ns, acts=False)

    def _schedule(self, group: _Group) -> None:
        if group.items:
            first_ns = min(item["clock_ns"] for item in group.items.values()) + group.low_ns
            heapq.heappush(
                self._deadlines, (first_ns + self._deadline_ns, next(self._order), group)
            )

    def _decide(
        self, group: _Group, sequence: int, graded: GradedItem, now_ns: int, acts: bool = True
    ) -> None:
        item, settings = group.items.pop(sequence), self._settings
        del group.stream.pending[sequence]
        group.stream.decided.add(sequence)
        earliest_ns = item["clock_ns"] + group.low_ns
        doubt_ns = group.high_ns - group.low_ns
        status, grade = graded["status"], graded["grade"]
        route, outlet = "fail_safe", settings.fail_safe
        if now_ns >= earliest_ns + self._deadline_ns:
            status = "late" if status == "ok" else status
        elif doubt_ns > self._travel_ns / 8:
            status = "unsynced" if status == "ok" else status
        elif "sampled" in item and settings.sample is not None and acts:
            route, outlet = "sample", settings.sample
        elif status == "ok" and grade is not None:
            if settings.borderline is not None and graded.get("borderline"):
                route, outlet = "borderline", settings.borderline
            elif grade in settings.outlets:
                route, outlet = "grade", settings.outlets[grade]
            else:
                status = "no_outlet"
        trigger_ns = earliest_ns + doubt_ns // 2
        record: Any = {
            **graded,
            "sample_id": item["sample_id"],
            "status": status,
            "outlet": outlet,
            "route": route,
            "confirmed": False,
            "time_ns": item["time_ns"],
            "latency_ms": max(now_ns - trigger_ns, 0) // 1000 / 1000,
            "lot": group.trigger.lot,
        }
        if "item_number" in item:
            record["item_number"] = item["item_number"]
        if "position" in item:
            record["position"] = item["position"]
        action = None
        if acts and now_ns < earliest_ns + self._travel_ns:
            due_ns = trigger_ns + self._travel_ns + int(settings.further_ms.get(outlet, 0) * 1e6)
            action = Action(graded["stream"], sequence, outlet, due_ns, item.get("item_number"))
        self._decisions.append((record, action))


def _ungraded(group: _Group, item: TriggeredItem, status: Status) -> GradedItem:
    return GradedItem(
        stream=group.trigger.stream,
        sequence=item["sequence"],
        sample_id=item["sample_id"],
        status=status,
        grade=None,
        model=group.trigger.model,
    )
