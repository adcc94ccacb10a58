"""What one run of a line leaves to the next."""

import pytest

import spectraline as api
from spectraline_nodes.operator import Requests, connect
from spectraline_schemas import topics
from spectraline_schemas.line import read_line
from spectraline_schemas.messages.commands import StartLot
from tests.support import eggs, faults, lines


def test_a_killed_line_starts_again_at_once_and_a_new_archive_gets_only_new_items(tmp_path):
    with lines.mosquitto(tmp_path) as broker:
        line_file = eggs.egg_line(tmp_path, 50, broker=broker, combine_middle=True)
        with lines.running(line_file) as run:
            faults.wait_for_grading(tmp_path)
            with connect(read_line(line_file)) as bus:
                Requests(bus).ask("1", StartLot(lot="L7", attributes={"supplier": "Hof"}))
            run.kill()
        with lines.running(line_file) as run:
            lines.wait_for(lambda: run.poll() or len(acted_on(tmp_path)) == 2)
            assert run.poll() is None
        assert not any(faults.audit(tmp_path).values())
        earlier = acted_on(tmp_path)
        (tmp_path / "archive").rename(tmp_path / "old")
        with lines.running(line_file):
            faults.wait_for_grading(tmp_path)
    old, new = (api.open_archive(tmp_path / name).rows for name in ("old", "archive"))
    for view in ("items", "spectra"):
        assert {row["stream"] for row in new(f"from {view}")} == acted_on(tmp_path) - earlier
    [lot] = old("from lots")
    assert new("from lots") == [lot]


@pytest.mark.parametrize("edit", ["AA = 7", "AA = "], ids=["other outlets", "half typed"])
def test_a_restarted_node_keeps_to_the_settings_that_the_line_began_with(tmp_path, edit):
    line_file = eggs.egg_line(tmp_path, 100, combine_middle=True)
    with lines.running(line_file) as run:
        faults.wait_for_grading(tmp_path)
        before = line_file.read_text()
        assert '"AA" = 1' in before
        line_file.write_text(before.replace('"AA" = 1', edit))
        faults.child(run, "sorter").kill()
        faults.wait_for_grading(tmp_path, 100)
    query = "select distinct outlet from items where grade = 'AA' and status = 'ok'"
    assert api.open_archive(tmp_path / "archive").rows(query) == [{"outlet": 1}]


def acted_on(folder):
    return {line.split()[0] for line in (folder / "actions.log").read_text().splitlines()}


def test_the_simulator_leaves_nothing_to_the_instrument_that_replaces_it(tmp_path):
    eggs.mean_model(rules=None).save(tmp_path / "eggs.model")

    def status_of(kind, is_ready):
        keys = {"broker": broker, "model": "eggs.model"}
        line_file = lines.write_line(tmp_path, {"kind": kind}, {"outlets": eggs.OUTLETS}, **keys)
        heard = []
        with connect(read_line(line_file)) as bus, lines.node("instrument", line_file):
            bus.subscribe(topics.STATUS, lambda got: got.retained or heard.append(got.message))
            assert bus.run_until(lambda: heard and is_ready(heard[-1].lanes["1"]), 60)
        return heard[-1]

    with lines.mosquitto(tmp_path) as broker:
        status_of("simulator", lambda lane: lane.reference)
        status = status_of("mqtt", lambda lane: lane.model)
    assert (status.lanes["1"].axis, status.lanes["1"].reference) == (None, None)
    assert list(status.alarms) == ["model 1"]
    assert "no grade rules" in status.alarms["model 1"]
