"""Every built-in node, and the processes that a line is made of."""

from collections.abc import Callable
from importlib import import_module
from typing import Final, NamedTuple

from spectraline_nodes.bus import Bus
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import Line
from spectraline_schemas.manifest import STAGES

NAMES = ("instrument", *STAGES, "middle", "sorter", "archiver", "monitor", "console")
"""`middle` is the three stages in one process."""
ONE_A_LANE: Final = ("instrument", "sorter")


class Process(NamedTuple):
    node: str
    lane: str | None = None
    replica: str | None = None

    @property
    def instance(self) -> str:
        return (self.lane or "all") + (f".{self.replica}" if self.replica else "")

    @property
    def options(self) -> list[str]:
        """For `spectraline node`."""
        given = {"lane": self.lane, "replica": self.replica}
        return [f"--{name}={value}" for name, value in given.items() if value]

    @property
    def title(self) -> str:
        return " ".join(filter(None, self))


def choose(line: Line, node: str, lane: str | None, replica: str | None) -> Process:
    """The process that a user asked for."""
    if node not in NAMES:
        raise InputError(f"There is no node {node!r}. The nodes are: {', '.join(NAMES)}.")
    if lane and node not in (*ONE_A_LANE, *STAGES, "middle"):
        raise InputError(f"The {node} serves the whole line; leave out --lane.")
    if replica and not (node in (*STAGES, "middle") and replica.isalnum()):
        raise InputError("--replica is for middle nodes, and takes letters and digits.")
    if node in line.replicas and not replica:
        raise InputError(f"The line has replicas of {node}; name this one with --replica.")
    if lane or node in ONE_A_LANE:
        lane = line.lane(lane).name
    return Process(node, lane, replica)


def lane_in(instance: str) -> str | None:
    """The one lane that a node serves, if it does not serve all."""
    lane = instance.partition(".")[0]
    return None if lane == "all" else lane


def lane_of(bus: Bus) -> str | None:
    return lane_in(bus.instance)


def starter(node: str) -> Callable[[Bus], object]:
    package = "middle" if node in STAGES else node
    start: Callable[[Bus], object] = import_module(f"spectraline_nodes.{package}.node").start
    return start


def processes(line: Line) -> list[Process]:
    middle = [
        Process(stage, replica=str(number + 1) if stage in line.replicas else None)
        for stage in STAGES
        for number in range(line.replicas.get(stage, 1))
    ]
    return [
        *(Process("instrument", lane.name) for lane in line.lanes if lane.instrument),
        *([Process("middle")] if line.combine_middle else middle),
        *(Process("sorter", lane.name) for lane in line.lanes),
        Process("archiver"),
        *([Process("monitor")] if line.monitor else []),
        *([Process("console")] if line.console else []),
    ]
