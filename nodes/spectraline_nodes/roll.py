"""The roll of a line's nodes: who is heard from, and what is wrong."""

import time

from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.catalogue import processes
from spectraline_schemas import topics
from spectraline_schemas.messages.status import NodeStatus

SILENCE_NS = 2_500_000_000


class Roll:
    """A retained `running` proves nothing: a node counts as running only while it reports."""

    def __init__(self, bus: Bus) -> None:
        self._expected = processes(bus.line)
        self._heard: dict[tuple[str, str], Delivery[NodeStatus]] = {}
        bus.subscribe(topics.STATUS, self._reported)

    def statuses(self) -> list[NodeStatus]:
        """Each node that the line needs, then any other that is running."""
        recent_ns = time.monotonic_ns() - SILENCE_NS
        statuses = {}
        for key, delivery in self._heard.items():
            status, is_live = delivery.message, delivery.arrived_ns > recent_ns
            if status.state == "running" and (delivery.retained or not is_live):
                status = status.model_copy(update={"state": "lost"})
            statuses[key] = status
        needed = []
        for process in self._expected:
            node, instance = process.node, process.instance
            absent = NodeStatus(node=node, instance=instance, state="lost")
            own = statuses.pop((node, instance), absent)
            # A stage may also run lane by lane, or under replica names of the user's choice.
            stands_in = process.lane is None and any(
                other.node == node
                and other.state == "running"
                and all((p.node, p.instance) != key for p in self._expected)
                for key, other in statuses.items()
            )
            if own.state == "running" or not stands_in:
                needed.append(own)
        return needed + [status for status in statuses.values() if status.state == "running"]

    def _reported(self, delivery: Delivery[NodeStatus]) -> None:
        self._heard[delivery.levels["node"], delivery.levels["instance"]] = delivery


def title(status: NodeStatus) -> str:
    return " ".join([status.node, *(part for part in status.instance.split(".") if part != "all")])


def problems(statuses: list[NodeStatus]) -> list[str]:
    """Sentences on all that is wrong. A well line has none."""
    found = []
    for status in statuses:
        if status.state == "running":
            found += [f"{title(status)}: {text}" for text in status.alarms.values()]
        else:
            found.append(f"{title(status)} is {status.state}. Start it, or check its network.")
    return found
