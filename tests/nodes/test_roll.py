"""Which nodes a line lacks."""

import time
from types import SimpleNamespace

import pytest

from spectraline_nodes.bus import Delivery
from spectraline_nodes.roll import Roll, title
from spectraline_schemas.line import read_line
from spectraline_schemas.messages.status import NodeStatus
from tests.support.lines import write_line

SORTER = {"kind": "log", "travel_ms": 400}
CAMERA = {"kind": "linescan", "cube": "belt.hdr", "lanes": ["1", "2"]}
LANES = [{"name": "1", "instrument": CAMERA, "sorter": SORTER}, {"name": "2", "sorter": SORTER}]
ENDS = "instrument/1 sorter/1 sorter/2 archiver/all"


def roll_of(folder, running):
    handlers, line = [], read_line(write_line(folder, lanes=LANES))
    roll = Roll(SimpleNamespace(line=line, subscribe=lambda _, handler: handlers.append(handler)))
    for node, instance in (name.split("/") for name in running.split()):
        levels = {"node": node, "instance": instance}
        handlers[0](Delivery(NodeStatus(**levels, state="running"), levels, time.monotonic_ns()))
    return roll


def lost(statuses):
    return [title(status) for status in statuses if status.state != "running"]


@pytest.mark.parametrize(
    ("middle", "lacking", "halted"),
    [
        ("preprocess/all selector/all classifier/all.a", [], []),
        ("middle/all", [], []),
        ("middle/1 middle/2", [], []),
        ("middle/1", ["preprocess", "selector", "classifier"], ["2"]),
        ("preprocess/all selector/all classifier/2", ["classifier"], ["1"]),
    ],
)
def test_stages_may_run_in_any_way_that_serves_every_lane(tmp_path, middle, lacking, halted):
    roll = roll_of(tmp_path, f"{ENDS} {middle}")
    assert (lost(roll.statuses()), roll.halted()) == (lacking, halted)


def test_a_lane_needs_the_camera_of_another_but_not_its_sorter(tmp_path):
    roll = roll_of(tmp_path, "sorter/2 archiver/all middle/all")
    assert (lost(roll.statuses("2")), roll.halted()) == (["instrument 1"], ["1", "2"])
