"""A line's accounts, and the topics on which each may publish."""

from collections.abc import Iterator
from typing import NamedTuple

from spectraline_nodes.bus.credentials import account_name
from spectraline_nodes.catalogue import NAMES, ONE_A_LANE
from spectraline_schemas import topics
from spectraline_schemas.line import Line


class Account(NamedTuple):
    name: str
    reads: list[str]
    writes: list[str]


def accounts(line: Line) -> Iterator[Account]:
    everything = [f"{topics.ROOT}/{line.line}/#"]

    def account(role: str, instance: str, lanes: list[str], reads: list[str]) -> Account:
        writes = _writes(line, role, instance, lanes)
        return Account(account_name(line, role, instance), reads, writes)

    for lane in line.lanes:
        if lane.instrument:
            yield account("instrument", lane.name, lane.fed_lanes, everything)
            results = [topics.SORTED.path(line.line, lane=name) for name in lane.fed_lanes]
            yield account("device", lane.name, lane.fed_lanes, results)
        yield account("sorter", lane.name, [lane.name], everything)
    for role in (*NAMES, "operator", "viewer"):
        if role not in ONE_A_LANE:
            yield account(role, "+", ["+"], everything)
    for plugin in line.plugins:
        # Lane by lane: a wildcard there would also match a topic under `status`.
        yield account("plugin", plugin.name, line.lane_names(None), everything)


def _writes(line: Line, role: str, instance: str, lanes: list[str]) -> list[str]:
    # The combined middle node keeps all but its grades to itself.
    publisher = "classifier" if role == "middle" else role
    paths = [
        # A topic that two kinds of node share has a level for which of them is speaking.
        topic.path(line.line, lane=lane, name=instance, node=role if topic.publishers[1:] else "+")
        for topic in topics.ALL
        if publisher in topic.publishers
        for lane in lanes
    ]
    if role in (*NAMES, "plugin"):
        paths.append(topics.STATUS.path(line.line, node=role, instance=instance))
    return list(dict.fromkeys(paths))
