"""Replicas of a middle node, through Mosquitto's shared subscriptions."""

import subprocess
from collections import Counter

import psutil

import spectraline as api
from spectraline_nodes.operator import connect
from spectraline_nodes.roll import Roll
from spectraline_schemas import topics
from spectraline_schemas.line import read_line
from tests.support import eggs, faults, lines, secured


def test_two_replicas_share_the_work_and_losing_one_costs_its_share(tmp_path):
    keys = {"broker": secured.address(), "replicas": {"classifier": 2}}
    line_file = eggs.egg_line(tmp_path, rate=50, sorter={"travel_ms": 2000}, **keys)
    graded, decided = [], []
    with (
        secured.broker(line_file),
        lines.running(line_file, stderr=subprocess.DEVNULL),
        connect(read_line(line_file)) as bus,
    ):
        roll = Roll(bus)
        bus.subscribe(
            topics.GRADED, lambda d: graded.extend(i["sequence"] for i in d.message.items)
        )
        bus.subscribe(topics.SORTED, lambda d: decided.extend(d.message.items))

        def replicas():
            return [status for status in roll.statuses() if status.node == "classifier"]

        def has_recovered():
            """A run of graded items, after some have been lost."""
            statuses = {item["sequence"]: item["status"] for item in decided}
            late = [sequence for sequence, status in statuses.items() if status == "late"]
            return late and max(statuses) - max(late) > 150

        assert bus.run_until(lambda: min(status.items for status in replicas()) >= 50, 60)
        decided.clear()
        frozen = psutil.Process(replicas()[0].pid)
        frozen.suspend()  # Unlike a killed one, it stays in the group until its keep-alive ends.
        try:
            assert bus.run_until(has_recovered, 90)
        finally:
            frozen.kill()
    assert max(Counter(graded).values()) == 1
    counts = faults.audit(tmp_path)
    assert counts == dict.fromkeys(counts, 0)
    [outage] = api.open_archive(tmp_path / "archive").rows(
        """select count(*) / (max(sequence) - min(sequence) + 1) as share, max(outlet) as outlet
        from items where status = 'late'"""
    )
    assert 0.35 < outage["share"] < 0.65
    assert outage["outlet"] == 0
