"""Feeds the decider from the bus, and its decisions to the dispatcher."""

import math
import secrets
import time

from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.catalogue import lane_of
from spectraline_nodes.host import claim
from spectraline_nodes.sorter.decider import Decider
from spectraline_nodes.sorter.dispatcher import Dispatcher
from spectraline_schemas import topics
from spectraline_schemas.messages.clock import PING_S, Ping, Pong
from spectraline_schemas.messages.items import Graded, Trigger
from spectraline_schemas.messages.status import NodeStatus

PING_ITEMS = 128
"""A ping also tells the instrument how far we are, which paces a replay."""
SILENCE_S = 3
ALARM_S = 3
ALARMS = {
    "late": "Grades arrive too late. Check the middle nodes, or slow the belt.",
    "missed": "Items passed unheard. Check the broker and the network.",
    "unsynced": "Items' times are too unsure to time the gate. Check the instrument and network.",
    "unknown_hash": "A middle node lacks the model or references. Check its last error.",
    "no_outlet": "The model gives a grade that has no outlet. Add it to `outlets`.",
}


class Sorter:
    def __init__(self, bus: Bus) -> None:
        self._bus, self._lane = bus, bus.line.lane(lane_of(bus))
        lane = self._lane.name
        folder = bus.line.node_folder("sorter", lane)
        refusal = f"Lane {lane} already has a sorter, which holds {folder}. Stop that one first."
        bus.on_stop.append(claim(folder, "sorter", refusal))
        self._dispatcher = Dispatcher(bus, self._lane, folder)
        self._journal = self._dispatcher.journal
        self._decider = Decider(self._lane.sorter, self._journal.committed, time.monotonic_ns())
        self._pings: dict[str, int] = {}
        self._pinged_at_items = 0
        self._round_trip_ms = 0.0
        self._heard_s = time.monotonic()
        self._troubled_s = dict.fromkeys(ALARMS, -math.inf)
        self._armed_ns = math.inf
        self._is_closed = False
        bus.subscribe(topics.PONG, self._pong, lane=lane)
        bus.subscribe(topics.TRIGGER, self._trigger, lane=lane)
        bus.subscribe(topics.GRADED, self._graded, lane=lane)
        bus.every(PING_S, self._ping)
        bus.every(0.1, self._beat)
        bus.on_connect.append(self._ping)
        bus.health.on_report.append(self._describe)
        bus.on_stop.append(self._close)
        settings = self._lane.sorter.model_dump(mode="json")
        self._dispatcher.recorder.event("start", "Started", settings=settings)

    def _trigger(self, delivery: Delivery[Trigger]) -> None:
        if not self._decider.trigger(delivery.message, time.monotonic_ns()):
            self._ping()
        self._carry_out()

    def _graded(self, delivery: Delivery[Graded]) -> None:
        self._decider.graded(delivery.message.items, time.monotonic_ns())
        self._carry_out()

    def _ping(self) -> None:
        recorded = {name: ranges.floor for name, ranges in self._journal.committed.items()}
        sorter = self._dispatcher.recorder.spool.id
        ping = Ping(
            nonce=secrets.token_hex(8),
            sorter=sorter,
            recorded=recorded,
            round_trip_ms=self._round_trip_ms,
        )
        if len(self._pings) >= 64:
            del self._pings[next(iter(self._pings))]
        self._pings[ping.nonce] = time.monotonic_ns()
        self._pinged_at_items = self._bus.health.status.items
        self._bus.publish(topics.PING, ping, lane=self._lane.name)

    def _pong(self, delivery: Delivery[Pong]) -> None:
        pong = delivery.message
        if (sent_ns := self._pings.pop(pong.nonce, None)) is None:
            return
        self._heard_s = time.monotonic()
        self._round_trip_ms = (time.monotonic_ns() - sent_ns) / 1e6
        pong.recorded = self._journal.floors(pong)
        is_new = pong.stream not in self._journal.committed
        self._decider.pong(pong, sent_ns, time.monotonic_ns())
        self._journal.follow(self._decider.streams, pong.recorded)
        self._carry_out()
        if is_new:
            self._ping()

    def _carry_out(self) -> None:
        health = self._bus.health
        if decisions := self._decider.take():
            self._dispatcher.carry_out(decisions)
            health.count(len(decisions), decisions[0][0]["latency_ms"])
            for status in {item["status"] for item, _ in decisions} & ALARMS.keys():
                self._troubled_s[status] = time.monotonic()
            if health.status.items - self._pinged_at_items >= PING_ITEMS:
                self._ping()
        deadline_ns = self._decider.next_deadline_ns()
        if deadline_ns is not None and deadline_ns < self._armed_ns:
            self._armed_ns = deadline_ns
            self._bus.later((deadline_ns - time.monotonic_ns()) / 1e9, self._expire)

    def _expire(self) -> None:
        if time.monotonic_ns() + 1000 >= self._armed_ns:
            self._armed_ns = math.inf
            self._decider.expire(time.monotonic_ns())
            self._carry_out()

    def _beat(self) -> None:
        now_s, alarm = time.monotonic(), self._bus.health.alarm
        hears = now_s - self._heard_s < SILENCE_S
        # While it stops, a watchdog must not cut the gates off from the last items.
        if ((hears and self._bus.connected) or self._bus.stopping) and not self._is_closed:
            self._dispatcher.actuator.beat()
        self._decider.sweep(time.monotonic_ns(), time.time_ns(), most=2048)
        self._carry_out()
        silent = "The instrument does not answer this sorter. Check that it runs, with no other."
        alarm("instrument", None if hears or self._bus.stopping else silent)
        for status, text in ALARMS.items():
            alarm(status, text if now_s - self._troubled_s[status] < ALARM_S else None)

    def _describe(self, status: NodeStatus) -> None:
        status.backlog += self._decider.undecided

    def _close(self) -> None:
        self._bus.run_until(lambda: not self._decider.undecided, 2)
        self._decider.abandon(time.monotonic_ns())
        self._carry_out()
        self._bus.deafen(topics.TRIGGER)
        self._bus.deafen(topics.PONG)
        self._dispatcher.close()
        self._is_closed = True
        self._bus.run_until(lambda: not self._dispatcher.unconfirmed, 1)


start = Sorter
