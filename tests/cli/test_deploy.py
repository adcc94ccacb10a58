"""Deployments to several lanes, and those that are given up."""

import json

from spectraline_nodes.operator import connect
from spectraline_nodes.roll import Roll, problems
from spectraline_schemas.line import read_line
from tests.support import eggs, faults, lines
from tests.support.commands import spectraline

FIRST, SECOND, THIRD = eggs.RULES, "AA>=80,A>=70,B", "AA>=85,A>=70,B"


def active_rules(line_file):
    nodes = json.loads(spectraline("status", line_file, "--node", "instrument", "--json").stdout)[
        "nodes"
    ]
    rules = {eggs.mean_model(text).digest: text for text in (FIRST, SECOND, THIRD)}
    return [rules[state["model"]] for node in nodes for state in node["lanes"].values()]


def test_a_rollback_undoes_the_latest_deployment_and_one_given_up_never_happens(tmp_path):
    eggs.write_eggs(tmp_path)
    for name, rules in (("second", SECOND), ("third", THIRD)):
        eggs.mean_model(rules).save(tmp_path / f"{name}.model")
    instrument = {"kind": "replay", "file": "eggs.csv", "rate": 20, "items": 10**9}
    sorter = {"kind": "log", "travel_ms": 5000, "outlets": eggs.OUTLETS}
    lanes = [
        {"name": "1", "instrument": instrument, "sorter": sorter},
        {"name": "2", "instrument": instrument, "sorter": sorter | {"file": "actions.log"}},
    ]
    line_file = lines.write_line(tmp_path, model="eggs.model", lanes=lanes, combine_middle=True)

    def deploy(*arguments, status=0):
        return spectraline("deploy", *arguments, cwd=tmp_path, status=status)

    with lines.running(line_file) as run:
        faults.wait_for_grading(tmp_path)
        deploy("second.model")
        deploy("third.model", "--lane", "2")
        assert active_rules(line_file) == [SECOND, THIRD]

        (frozen := faults.child(run, "--lane=1")).suspend()
        assert "instrument" in frozen.cmdline()
        assert "does not answer" in deploy("--rollback", "--lane", "1", status=2).stderr
        frozen.resume()
        with connect(read_line(line_file)) as bus:
            roll = Roll(bus)
            assert bus.run_until(lambda: not problems(roll.statuses()), 60)
        assert active_rules(line_file) == [SECOND, THIRD]

        deploy("--rollback")
        assert active_rules(line_file) == [SECOND, SECOND]
        deploy("--rollback")
        assert active_rules(line_file) == [FIRST, FIRST]

        for model, lane in [("second", "1"), ("third", "1"), ("third", "2")]:
            deploy(f"{model}.model", "--lane", lane)
        deploy("--rollback")
        assert active_rules(line_file) == [THIRD, FIRST]
