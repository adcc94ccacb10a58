"""The roll of a line's nodes: who is heard from, and what is wrong."""

import time
from collections.abc import Collection, Iterable
from itertools import product

from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.catalogue import lane_in, processes
from spectraline_schemas import topics
from spectraline_schemas.manifest import STAGES
from spectraline_schemas.messages.status import NodeStatus

SILENCE_NS = 2_500_000_000
ON_THE_PATH = ("instrument", *STAGES, "sorter")

type Duty = tuple[str, str]
"""A kind of node, and a lane that it serves."""


class Roll:
    """A retained `running` proves nothing: a node counts as running only while it reports."""

    def __init__(self, bus: Bus) -> None:
        self._expected = [(process.node, process.instance) for process in processes(bus.line)]
        self._fed = {lane.name: lane.fed_lanes for lane in bus.line.lanes}
        self._heard: dict[tuple[str, str], Delivery[NodeStatus]] = {}
        bus.subscribe(topics.STATUS, self._reported)

    def statuses(self, lane: str | None = None) -> list[NodeStatus]:
        """Each node that the line or this lane needs, then any other that is running."""
        heard = {key: _as_it_is_now(delivery) for key, delivery in self._heard.items()}
        expected = [
            heard.pop((node, instance), NodeStatus(node=node, instance=instance, state="lost"))
            for node, instance in self._expected
        ]
        others = [status for status in heard.values() if status.state == "running"]
        # Stages may also run combined, lane by lane, or under replica names of the user's choice.
        covered = self._duties(others)
        needed = [s for s in expected if s.state == "running" or not self._duties([s]) <= covered]
        return [s for s in needed + others if lane is None or lane in self._lanes(s)]

    def halted(self) -> list[str]:
        """The lanes that lack a node between the sensor and the gate."""
        covered = self._duties(status for status in self.statuses() if status.state == "running")
        return [lane for lane in self._fed if not covered.issuperset(product(ON_THE_PATH, [lane]))]

    def _duties(self, statuses: Iterable[NodeStatus]) -> set[Duty]:
        return {
            duty
            for status in statuses
            for duty in product(
                STAGES if status.node == "middle" else [status.node], self._lanes(status)
            )
        }

    def _lanes(self, status: NodeStatus) -> Collection[str]:
        if status.node == "plugin" or (lane := lane_in(status.instance)) is None:
            return self._fed
        return self._fed.get(lane, ()) if status.node == "instrument" else [lane]

    def _reported(self, delivery: Delivery[NodeStatus]) -> None:
        self._heard[delivery.levels["node"], delivery.levels["instance"]] = delivery


def _as_it_is_now(delivery: Delivery[NodeStatus]) -> NodeStatus:
    status, is_silent = delivery.message, time.monotonic_ns() - delivery.arrived_ns > SILENCE_NS
    if status.state == "running" and (delivery.retained or is_silent):
        return status.model_copy(update={"state": "lost"})
    return status


def title(status: NodeStatus) -> str:
    return " ".join([status.node, *(part for part in status.instance.split(".") if part != "all")])


def problems(statuses: list[NodeStatus]) -> list[str]:
    """Sentences on all that is wrong. A well line has none."""
    found = []
    for status in statuses:
        if status.state == "running":
            found += [f"{title(status)}: {text}" for text in dict.fromkeys(status.alarms.values())]
        else:
            found.append(f"{title(status)} is {status.state}. Start it, or check its network.")
    return found
