"""The examples and the plug-in API."""

import csv
import json
import shutil
import subprocess
import sys
import tomllib

import numpy as np
import pytest
import tomli_w

import spectraline as api
from spectraline_nodes.operator import connect
from spectraline_nodes.roll import Roll
from spectraline_schemas import topics
from spectraline_schemas.line import read_line
from tests.support import eggs, lines, secured
from tests.support.commands import ROOT, program, spectraline


def example(tmp_path, name, **keys):
    """A copy of an example, with these keys changed in its line file."""
    folder = shutil.copytree(ROOT / "examples" / name, tmp_path / name)
    line_file = folder / "line.toml"
    line_file.write_text(tomli_w.dumps(tomllib.loads(line_file.read_text()) | keys))
    return line_file


def run_until_extras(line_file, count):
    """Run the line until its archiver has been sent so many results."""
    line, heard = read_line(line_file), []
    with lines.running(line_file):
        lines.wait_for(lambda: line.broker or (line.folder / "broker").exists())
        with connect(line) as bus:
            roll = Roll(bus)
            assert bus.run_until(lambda: all(s.state == "running" for s in roll.statuses()), 60)
            bus.subscribe(topics.EXTRA, heard.append)
            assert bus.run_until(lambda: len(heard) >= count, 60)
            statuses = roll.statuses()
    return api.open_archive(line.archive), statuses


def test_the_python_example_appears_in_sql(tmp_path):
    line_file = example(tmp_path, "plugin", broker=secured.address(), combine_middle=True)
    with secured.broker(line_file):
        run_until_extras(line_file, 5)
    query = """select (data ->> 'ratio')::double as ratio, corrected[77] / corrected[110] as truth
        from extras join spectra using (stream, sequence) where name = 'blood_spot'"""
    rows = json.loads(spectraline("sql", query, "--format=json", cwd=line_file.parent).stdout)
    assert len(rows) >= 5
    assert [row["ratio"] for row in rows] == pytest.approx([r["truth"] for r in rows], rel=1e-5)


def test_the_paho_example(tmp_path):
    line_file = example(tmp_path, "paho", broker=secured.address(), combine_middle=True)
    assert "import spectraline" not in (source := line_file.with_name("peak.py").read_text())
    assert "from spectraline" not in source
    with secured.broker(line_file):
        archive, _ = run_until_extras(line_file, 5)
    rows = archive.rows(
        "select data, intensities from extras join spectra using (stream, sequence)"
    )
    assert len(rows) >= 5
    for row in rows:
        result, values = json.loads(row["data"]), row["intensities"]
        assert result["peak"] == max(values) == values[int(result["at"]) - 501]


def test_the_mosquitto_pub_example(tmp_path):
    program("mosquitto_pub")
    line_file = example(tmp_path, "mosquitto_pub", broker=secured.address())
    folder, line, decided = line_file.parent, read_line(line_file), []
    subprocess.run([sys.executable, ROOT / "examples/simulated_eggs.py"], cwd=folder, check=True)
    with secured.broker(line_file), lines.running(line_file), connect(line) as bus:
        roll = Roll(bus)
        bus.subscribe(topics.SORTED, lambda delivery: decided.extend(delivery.message.items))
        assert bus.run_until(lambda: sum(bool(s.models) for s in roll.statuses()) == 3, 60)
        assert bus.run_until(lambda: all(s.state == "running" for s in roll.statuses()), 60)
        password = (line.secrets / "eggs.device.1.password").read_text()
        login = ["--cafile", "secrets/ca.crt", "-u", "eggs.device.1", "-P", password]
        send = ["sh", "send.sh", "eggs.csv", "eggs", "1", "-p", line.broker.rpartition(":")[2]]
        with lines.process(*send, *login, cwd=folder):
            assert bus.run_until(lambda: len(decided) == 200, 60)
    predicted = spectraline("predict", "eggs.model", "eggs.csv", cwd=folder).stdout.splitlines()
    assert [(item["sample_id"], item["status"], item["grade"] or "") for item in decided] == [
        (row["sample_id"], row["status"], row["grade"]) for row in csv.DictReader(predicted)
    ]


MOODY = """
import numpy as np
from spectraline.plugin import Plugin

plugin = Plugin()

@plugin.on_decision
def judge(egg):
    match egg.sequence % 4:
        case 0:
            value = np.float32(egg.predictions["haugh"]["value"]) if egg.predictions else None
            return {"value": value, "outlet": egg.outlet, "gap": np.array([1, np.nan])}
        case 1:
            return {"sequence": 0}
        case 2:
            raise RuntimeError("No mood for this egg")

plugin.run()
"""


def test_a_failing_handler_costs_only_its_own_item(tmp_path):
    (tmp_path / "moody.py").write_text(MOODY)
    plugins = [{"name": "moody", "command": ["python", "moody.py"]}, {"name": "elsewhere"}]
    line_file = eggs.egg_line(tmp_path, rate=100, plugins=plugins, combine_middle=True)
    archive, statuses = run_until_extras(line_file, 60)
    rows = archive.rows("from extras join items using (stream, sequence) order by sequence")
    assert len(rows) >= 60
    assert set(np.diff([row["sequence"] for row in rows])) == {4}
    for row in rows:
        expected = {"value": row["value"], "outlet": row["outlet"], "gap": [1, None]}
        assert json.loads(row["data"]) == expected
    [status] = [status for status in statuses if status.node == "plugin"]
    assert "No mood" in status.last_error or "is reserved" in status.last_error


def test_a_plug_in_that_cannot_start_is_explained(tmp_path):
    line_file = lines.write_line(tmp_path, plugins=[{"name": "x", "command": ["python x.py"]}])
    assert "Write its command as a list" in spectraline("run", line_file, status=2).stderr
    alone = [sys.executable, ROOT / "examples/plugin/blood_spot.py"]
    result = subprocess.run(alone, capture_output=True, text=True)
    assert (result.returncode, result.stderr[:24]) == (2, "Error: List this plug-in")
