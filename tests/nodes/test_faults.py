"""Nothing is lost or mis-sorted, whatever fails."""

import shutil
import subprocess
import time

import spectraline
from spectraline_schemas.line import read_line
from tests.support import eggs, faults, lines


def assert_sound(folder, archive="archive"):
    counts = faults.audit(folder, archive)
    assert counts == dict.fromkeys(counts, 0)
    query = "select status, count(*) as n from items group by all"
    return {r["status"]: r["n"] for r in spectraline.open_archive(folder / archive).rows(query)}


def test_every_process_is_killed(tmp_path):
    faults.crashes(tmp_path, rounds=1)
    assert {"ok", "late", "missed"} <= assert_sound(tmp_path).keys()


def test_frozen_nodes(tmp_path):
    faults.freezes(tmp_path, ["selector", "sorter", "instrument"], seconds=1.5)
    assert {"ok", "late"} <= assert_sound(tmp_path).keys()


def test_partitions(tmp_path):
    faults.partitions(tmp_path, [("sorter", 1.5), ("instrument", 5)])
    assert assert_sound(tmp_path)["missed"] > 100


def test_full_disk(tmp_path):
    with faults.full_disk(tmp_path, seconds=2):
        assert assert_sound(tmp_path, "disk/archive")["spool_full"] > 100


def test_a_full_spool_discards_nothing_and_drains_while_the_line_runs(tmp_path):
    with lines.mosquitto(tmp_path) as broker:
        line_file = eggs.egg_line(
            tmp_path, rate=1000, broker=broker, spool_mb=1, combine_middle=True
        )
        log = tmp_path / "instrument.log"
        with (
            lines.node("middle", line_file),
            lines.node("sorter", line_file) as sorter,
            lines.node("instrument", line_file, stderr=log.open("w")) as instrument,
        ):
            lines.wait_for(lambda: "Alarm: The spool" in log.read_text())
            actions = tmp_path / "actions.log"
            lines.wait_for(lambda: actions.read_text().endswith(" 0\n"))
            time.sleep(0.5)
            with lines.node("archiver", line_file):
                faults.wait_for_grading(tmp_path, items=500)
                for node in (instrument, sorter):
                    node.terminate()
                    node.wait()
    statuses = assert_sound(tmp_path)
    assert statuses["spool_full"] > 100
    assert statuses["ok"] > 1000


def test_spools_survive_a_restart_of_everything(tmp_path):
    with lines.mosquitto(tmp_path) as broker:
        line_file = eggs.egg_line(tmp_path, broker=broker, combine_middle=True)
        with (
            lines.node("middle", line_file),
            lines.node("sorter", line_file, stderr=subprocess.DEVNULL) as sorter,
            lines.node("instrument", line_file) as instrument,
        ):
            faults.wait_for_grading(tmp_path, items=100)
            sorter.kill()
            time.sleep(0.3)
            instrument.kill()
        with lines.running(line_file):
            faults.wait_for_grading(tmp_path)
    assert assert_sound(tmp_path)["missed"] > 0


def test_earlier_runs_are_not_recorded_again(tmp_path):
    line_file = eggs.egg_line(tmp_path, combine_middle=True)
    with lines.running(line_file, stderr=subprocess.DEVNULL) as run:
        for items in (20, 500, 500):  # Long enough for the sorter to forget the run before.
            faults.wait_for_grading(tmp_path, items)
            faults.child(run, "instrument").kill()
        faults.wait_for_grading(tmp_path, items=300)
    shutil.rmtree(read_line(line_file).folder / "sorter-1")
    with lines.running(line_file):
        faults.wait_for_grading(tmp_path, items=300)
    assert_sound(tmp_path)


def test_a_jumping_wall_clock_changes_nothing(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import random, time\n"
        "true_ns, hours = time.time_ns, random.choice([-9000, 9000])\n"
        "time.time_ns = lambda: true_ns() + (true_ns() // 10**9 % 3 - 1) * hours * 3600 * 10**9\n"
        "time.time = lambda: time.time_ns() / 1e9\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with lines.running(eggs.egg_line(tmp_path)):
        faults.wait_for_grading(tmp_path, items=600)
    assert assert_sound(tmp_path).keys() == {"ok"}
