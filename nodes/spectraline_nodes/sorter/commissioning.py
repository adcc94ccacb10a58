"""Firing outlets by hand, with no line running."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple, TextIO

from spectraline_nodes.catalogue import Process
from spectraline_nodes.drivers import create_driver
from spectraline_nodes.host import claim
from spectraline_nodes.operator import find_running
from spectraline_nodes.sorter.dispatcher import CONFIRMATION_NS
from spectraline_nodes.sorter.driver import Action, Actuator, Gate
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import Lane, Line
from spectraline_schemas.line.actuators import Plc
from spectraline_schemas.line.sorter import SorterSettings

BEAT_S = 0.1
LEAD_S = 1
"""For the actuator to connect."""


class Fired(NamedTuple):
    outlet: int
    uses: list[str]
    confirmed: bool


def fire_in_turn(
    line: Line, lane: Lane, only: Sequence[int] | None, pause_s: float, messages: TextIO
) -> Iterator[Fired]:
    settings, uses = lane.sorter, _uses(lane.sorter)
    if unknown := set(only or ()) - uses.keys():
        known = ", ".join(map(str, sorted(uses)))
        raise InputError(f"Lane {lane.name} has no outlet {min(unknown)}. It has: {known}.")
    if isinstance(settings, Plc):
        settings = settings.model_copy(update={"tracking": "time"})  # There is no item to follow.
    folder, confirmed = line.node_folder("sorter", lane.name), dict[Action, bool]()
    gate = Gate(
        folder,
        confirm=lambda actions, done: confirmed.update(dict.fromkeys(actions, done)),
        alarm=lambda _, text: print(f"Alarm: {text}", file=messages) if text else None,
    )
    with ExitStack() as stack:
        refusal = f"The sorter of lane {lane.name} is running. Stop the line first."
        stack.callback(claim(folder, "sorter", refusal))
        if find_running(line, [Process("sorter", lane.name)], "sorter", lane.name):
            raise InputError(refusal)
        actuator: Actuator = create_driver(settings, gate)
        stack.callback(actuator.close)
        for number, outlet in enumerate(only or sorted(uses)):
            due_ns = time.monotonic_ns() + round((pause_s if number else LEAD_S) * 1e9)
            action = Action("0" * 16, number, outlet, due_ns)
            actuator.beat()
            actuator.act([action])
            while time.monotonic_ns() < due_ns + (0 if action in confirmed else CONFIRMATION_NS):
                time.sleep(BEAT_S)
                actuator.beat()
            yield Fired(outlet, uses[outlet], confirmed.get(action, False))


def _uses(settings: SorterSettings) -> dict[int, list[str]]:
    special = {
        "fail-safe": settings.fail_safe,
        "borderline": settings.borderline,
        "sample": settings.sample,
    }
    uses = defaultdict(list)
    for use, outlet in (*settings.outlets.items(), *special.items()):
        if outlet is not None:
            uses[outlet].append(use)
    return uses
