"""A running line, and the commands that talk to it."""

import json
import signal
from functools import partial
from itertools import groupby

import numpy as np
import psutil
import pytest
from paho.mqtt import publish

import spectraline as api
from spectraline_nodes.operator import connect
from spectraline_nodes.roll import Roll, problems
from spectraline_schemas import topics
from spectraline_schemas.line import read_line
from tests.support import eggs, faults, lines
from tests.support.commands import spectraline


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("number", "embedded"),
    [(signal.SIGINT, "1"), (signal.SIGTERM, "0"), (signal.SIGHUP, "0"), (signal.SIGKILL, "0")],
)
def test_no_process_is_left_behind(tmp_path, monkeypatch, number, embedded):
    monkeypatch.setenv("SPECTRALINE_EMBEDDED_BROKER", embedded)
    plugin = {"name": "idle", "command": ["python", "-c", "import time; time.sleep(600)"]}
    line_file = eggs.egg_line(tmp_path, rate=50, plugins=[plugin])
    without_nohup = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with lines.running(line_file, preexec_fn=without_nohup) as run:
        faults.wait_for_grading(tmp_path)
        children = psutil.Process(run.pid).children(recursive=True)
        assert len(children) >= 8
        run.send_signal(number)
        assert run.wait() == (-9 if number == signal.SIGKILL else 0)
    lines.wait_for(lambda: all(map(is_gone, children)), what="the children to end")


def test_deploy_grades_rollback_and_restart(tmp_path, capfd):
    line_file = eggs.egg_line(tmp_path, rate=100)
    first, strict = eggs.mean_model(), eggs.mean_model("AA>=80,A>=70,B")
    strict.save(tmp_path / "strict.model")
    eggs.mean_model(axis=eggs.AXIS + 600).save(tmp_path / "infrared.model")
    lenient = strict.with_grades("AA>=55,A>=52,B")
    with lines.running(line_file):
        faults.wait_for_grading(tmp_path)
        assert "already running" in spectraline("run", line_file, status=2).stderr
        for node in ("sorter", "classifier"):
            refusal = spectraline("node", node, line_file, status=2, timeout=60).stderr
            assert f"already has its {node}" in refusal
        offline = tmp_path / "offline.toml"
        offline.write_text(
            f'broker = "mqtt://127.0.0.1:{lines.free_port()}"\n{line_file.read_text()}'
        )
        assert "already has a sorter" in spectraline("node", "sorter", offline, status=2).stderr
        for arguments, complaint in [
            ((tmp_path / "infrared.model", line_file), "needs 1100 to 1600"),
            ((line_file, "--grades", "big>70,small"), "no outlet for big, small"),
            ((line_file, "--rollback"), "no earlier model"),
        ]:
            assert complaint in spectraline("deploy", *arguments, status=2).stderr
        assert "name first" in spectraline("lot", "start", line_file, status=2).stderr
        assert "printable" in spectraline("lot", "start", "\x1b[2J", line_file, status=2).stderr
        spectraline("lot", "start", " L7 ", line_file, "--set", "supplier=Hof")
        for arguments in [
            ("strict.model",),
            (line_file, "--grades", "AA>=55,A>=52,B"),
            (line_file, "--rollback"),
        ]:
            spectraline("deploy", *arguments, cwd=tmp_path)
            faults.wait_for_grading(tmp_path)
    eggs.mean_model("AA>=51,B").save(tmp_path / "eggs.model")
    with lines.running(line_file):
        faults.wait_for_grading(tmp_path)
    assert capfd.readouterr().err.count("keeps its present model") == 1
    archive = api.open_archive(tmp_path / "archive")
    items = archive.rows("from items order by time, sequence")
    models = [first, strict, lenient, strict]
    assert [digest for digest, _ in groupby(i["model"] for i in items)] == [
        m.digest for m in models
    ]
    limits = {first.digest: (60, 72), strict.digest: (70, 80), lenient.digest: (52, 55)}
    for item in items:
        assert item["status"] == "ok"
        assert item["outlet"] == 3 - np.searchsorted(limits[item["model"]], item["value"])
    assert (items[0]["lot"], items[-1]["lot"]) == (None, "L7")
    assert {row["model"] for row in archive.rows("select model from models")} == limits.keys()
    kinds = [row["kind"] for row in archive.rows("select kind from events order by time")]
    assert [kind for kind in kinds if kind in ("deploy", "rollback", "refused")] == (
        ["refused"] * 3 + ["deploy", "deploy", "rollback"]
    )


def test_malformed_and_retained_messages_are_survived_and_status_tells(tmp_path):
    with lines.mosquitto(tmp_path) as broker:
        line_file = eggs.egg_line(tmp_path, instrument={"kind": "mqtt"}, broker=broker)
        server = {"hostname": "127.0.0.1", "port": int(broker.rpartition(":")[2])}

        def inbox(sample_id, level, retain=False):
            message = {"wavelengths_nm": eggs.AXIS[::-1].tolist(), "values": [level] * 64}
            payload = json.dumps(message | {"sample_id": sample_id})
            publish.single("spectraline/test/1/inbox", payload, 1, retain, **server)

        inbox("retained", 80, retain=True)
        assert "instrument 1 is lost" in spectraline("status", line_file, status=1).stdout
        with lines.running(line_file) as run, connect(read_line(line_file)) as bus:
            roll, sorted_items = Roll(bus), []
            bus.subscribe(topics.SORTED, lambda d: sorted_items.extend(d.message.items))
            assert bus.run_until(lambda: sum(bool(s.models) for s in roll.statuses()) == 3, 60)
            assert bus.run_until(lambda: all(s.state == "running" for s in roll.statuses()), 60)
            levels = {
                "lane": "1",
                "hash": "0" * 16,
                "name": "x",
                "node": "selector",
                "instance": "x",
            }
            noise = [b"\xff\xfe", b"{", b"[]", b'{"version": 7}\n']
            garbage = [(t.path("test", **levels), n, 1) for t in topics.ALL for n in noise]
            publish.multiple(garbage, **server)
            assert bus.run_until(lambda: "inbox are refused" in str(problems(roll.statuses())), 60)
            inbox("=1+1", 65)
            inbox("gap", None)
            assert bus.run_until(lambda: len(sorted_items) == 2, 60)
            assert bus.run_until(lambda: all(s.malformed >= 4 for s in roll.statuses()), 60)
            report = json.loads(spectraline("status", line_file, "--json").stdout)
            assert all("malformed" in node["last_error"] for node in report["nodes"])
            selector = faults.child(run, "selector")
            selector.suspend()
            assert "selector is lost" in spectraline("status", line_file, status=1).stdout
            selector.resume()
    assert [(i["sample_id"], i["status"], i["outlet"]) for i in sorted_items] == [
        ("=1+1", "ok", 2),
        ("gap", "invalid", 0),
    ]


def test_a_node_that_refuses_to_start_ends_the_line_with_its_message(tmp_path):
    line_file = lines.write_line(tmp_path, {"kind": "simulatr"})
    [_, message] = spectraline("run", line_file, status=2).stderr.splitlines()
    assert "no instrument of kind 'simulatr'" in message


def test_init_writes_a_valid_line_file_and_overwrites_none(tmp_path):
    spectraline("init", tmp_path / "new")
    assert read_line(tmp_path / "new" / "line.toml").lane(None).instrument.kind == "simulator"
    assert "exists already" in spectraline("init", tmp_path / "new", status=2).stderr
