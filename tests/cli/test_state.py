"""What people do to a line's folders: copy, rename and restore them."""

import shutil
import signal
from contextlib import contextmanager

import spectraline as api
from spectraline_nodes.operator import connect
from spectraline_nodes.roll import Roll, problems
from spectraline_schemas.line import read_line
from tests.support import eggs, faults, lines
from tests.support.commands import spectraline

STRICT = "AA>=80,A>=70,B"


@contextmanager
def well(line_file):
    with lines.running(line_file) as run, connect(read_line(line_file)) as bus:
        roll = Roll(bus)
        assert bus.run_until(lambda: not problems(roll.statuses()), 60)
        yield run


def test_commands_in_a_copy_do_not_reach_the_running_line(tmp_path):
    (plant := tmp_path / "plant").mkdir()
    with lines.running(eggs.egg_line(plant, 50, combine_middle=True)):
        faults.wait_for_grading(plant)
        copy = shutil.copytree(
            plant, tmp_path / "copy", ignore=shutil.ignore_patterns("archive", "spool")
        )
        assert "running?" in spectraline("deploy", "--grades", STRICT, cwd=copy, status=2).stderr
        spectraline("lot", "start", "L7", cwd=plant)


def test_a_renamed_lane_keeps_its_model_and_its_unarchived_items(tmp_path, capfd):
    line_file = eggs.egg_line(tmp_path, 50, combine_middle=True)
    with lines.running(line_file) as run:
        faults.wait_for_grading(tmp_path)
        (tmp_path / "archive").rename(tmp_path / "away")
        spectraline("lot", "start", "L7", line_file)
        faults.wait_for_grading(tmp_path)
    (tmp_path / "away").rename(tmp_path / "archive")
    assert "not yet archived" in capfd.readouterr().err
    line_file.write_text(line_file.read_text().replace('"name" = "1"', '"name" = "left"'))
    assert "instrument-left" in spectraline("run", line_file, status=2, timeout=60).stderr
    for folder in tmp_path.glob(".spectraline/test/*-1"):
        folder.rename(folder.with_name(folder.name.replace("-1", "-left")))
    with lines.running(line_file) as run:
        faults.wait_for_grading(tmp_path)
        faults.child(run, "archiver").kill()
        run.send_signal(signal.SIGTERM)
        run.wait()
    assert not any(faults.audit(tmp_path).values())
    last = api.open_archive(tmp_path / "archive").rows("from items order by time desc limit 1")
    assert (last[0]["lane"], last[0]["lot"]) == ("left", "L7")


def test_a_restored_state_has_its_new_models_and_lots_archived(tmp_path):
    state, backup = tmp_path / ".spectraline", tmp_path / "backup"
    with lines.mosquitto(tmp_path) as broker:
        keys = {"instrument": {"kind": "mqtt"}, "broker": broker, "combine_middle": True}
        line_file = eggs.egg_line(tmp_path, **keys)

        def work(lot, rules):
            with well(line_file):
                spectraline("lot", "start", lot, line_file)
                assert "No spectrum" in spectraline("deploy", line_file, "--grades", rules).stdout

        work("L6", "AA>=79,A>=70,B")
        shutil.copytree(state, backup)
        work("L7", STRICT)
        shutil.rmtree(state)
        backup.rename(state)
        work("L8", "AA>=81,A>=70,B")
    rows = api.open_archive(tmp_path / "archive").rows
    assert {row["lot"] for row in rows("from lots")} == {"L6", "L7", "L8"}
    assert len(rows("select model from models")) == 4
    assert len(rows("from events where kind = 'deploy'")) == 3


def test_an_instrument_restored_from_a_running_line_repeats_no_row(tmp_path):
    line_file = eggs.egg_line(tmp_path, 100, combine_middle=True, spool_mb=1)
    folder, backup = tmp_path / ".spectraline/test/instrument-1", tmp_path / "backup"
    with lines.running(line_file) as run:
        faults.wait_for_grading(tmp_path)
        (instrument := faults.child(run, "instrument")).suspend()
        shutil.copytree(folder, backup)
        instrument.resume()
        faults.wait_for_grading(tmp_path)
    with lines.running(line_file):
        faults.wait_for_grading(tmp_path, 400)  # The sorter begins a segment without that stream.
    shutil.rmtree(folder)
    backup.rename(folder)
    with lines.running(line_file):
        faults.wait_for_grading(tmp_path, 100)
    assert not any(faults.audit(tmp_path).values())
