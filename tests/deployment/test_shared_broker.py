"""Two lines on one broker, with the same lane and the same sample ids."""

import shutil
from contextlib import ExitStack

import spectraline as api
from tests.support import eggs, faults, lines
from tests.support.commands import spectraline

RULES = {"north": "AA>=72,A>=60,B", "south": "AA>=85,A>=80,B"}


def test_each_line_grades_and_archives_only_its_own_items(tmp_path):
    with lines.mosquitto(tmp_path) as broker, ExitStack() as stack:
        for name, rules in RULES.items():
            (folder := tmp_path / name).mkdir()
            line_file = eggs.egg_line(folder, 50, line=name, broker=broker, combine_middle=True)
            eggs.mean_model(rules).save(folder / "eggs.model")
            stack.enter_context(lines.running(line_file))
        faults.wait_for_grading(tmp_path / "north")
        spectraline("lot", "start", "L7", cwd=tmp_path / "north")

        (copy := tmp_path / "copy").mkdir()
        shutil.copy(tmp_path / "north/line.toml", copy)
        assert "another name" in spectraline("run", cwd=copy, status=2, timeout=60).stderr
        assert "Stop the line" in spectraline("outlets", copy / "line.toml", status=2).stderr
        assert "Missing argument" in spectraline("outlets", cwd=copy, status=2).stderr
        for node in ("instrument", "archiver"):
            twin = spectraline("node", node, cwd=copy, status=2, timeout=60)
            assert f"already has its {node}" in twin.stderr
        for name in RULES:
            faults.wait_for_grading(tmp_path / name)

    for name, rules in RULES.items():
        sql = api.open_archive(tmp_path / name / "archive").rows
        actions = (tmp_path / name / "actions.log").read_text().splitlines()
        items = sql("from items order by sequence")
        assert {f"{i['stream']} {i['sequence']} {i['outlet']}" for i in items} == set(actions)
        assert len(items) == len(actions) == len(sql("select sequence from spectra"))
        assert {item["model"] for item in items} == {eggs.mean_model(rules).digest}
        assert items[-1]["lot"] == ("L7" if name == "north" else None)
        for view in ("items", "spectra", "events"):
            assert sql(f"select distinct line from {view}") == [{"line": name}]
