"""The Compose files' own commands, run without an engine. `.ci/edge` runs this file.

SPECTRALINE_EDGE names an environment that was installed as the slim image is.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import spectraline
from spectraline_nodes.catalogue import processes
from spectraline_schemas.line import read_line
from tests.support import eggs, lines
from tests.support.commands import ROOT, program

TRAINING = {"scipy", "sklearn", "numba", "pyarrow", "duckdb", "matplotlib", "nicegui", "pandas"}


def resolved(folder, name="compose.yaml", **variables):
    command = [program("docker-compose"), "-f", name, "--profile=*", "config", "--format=json"]
    return json.loads(subprocess.check_output(command, cwd=folder, env=os.environ | variables))


class Container:
    """A folder that holds only what the service mounts, in the place of its file system."""

    def __init__(self, project, name, folder):
        self.service = service = project["services"][name]
        self.root = folder.parent / "containers" / name
        mounts = {
            m["target"]: m["source"] if m["type"] == "bind" else folder / "volumes" / m["source"]
            for m in service["volumes"]
        }
        for secret in service.get("secrets", ()):
            mounts[Path("/run/secrets", secret["target"])] = project["secrets"][secret["source"]][
                "file"
            ]
        for volume in project["volumes"]:
            (folder / "volumes" / volume).mkdir(parents=True, exist_ok=True)
        for target, source in mounts.items():
            self.inside(target).parent.mkdir(parents=True, exist_ok=True)
            self.inside(target).symlink_to(source)

    def inside(self, path):
        return self.root / Path(path).relative_to("/")

    def start(self, command):
        image = self.service["image"]
        if command[0] == "mosquitto":
            command = [program("mosquitto"), *command[1:]]
        else:
            prefix = os.environ["SPECTRALINE_EDGE"] if image == "spectraline-edge" else sys.prefix
            command = [Path(prefix, "bin/spectraline"), *command]
        given = {key: value for key, value in self.service.get("environment", {}).items() if value}
        given |= {key: str(self.inside(value)) for key, value in given.items() if value[0] == "/"}
        folder = self.inside(self.service.get("working_dir", "/line"))
        return lines.process(*command, cwd=folder, env=os.environ | given)

    def run(self, *command):
        with self.start(command) as process:
            return process.wait()

    def is_healthy(self):
        how, executable, *arguments = self.service["healthcheck"]["test"]
        assert (how, executable) == ("CMD", "spectraline")
        return self.run(*arguments) == 0


def test_the_edge_environment_has_no_training_stack():
    [packages] = Path(os.environ["SPECTRALINE_EDGE"]).glob("lib/*/site-packages")
    assert not TRAINING & {path.name for path in packages.iterdir()}


def test_the_edge_environment_loads_every_driver():
    modules = [
        ".".join(path.relative_to(ROOT / "nodes").with_suffix("").parts)
        for path in ROOT.glob("nodes/*/*/drivers/[a-z]*.py")
    ]
    python = Path(os.environ["SPECTRALINE_EDGE"], "bin/python")
    subprocess.run([python, "-I", "-c", f"import {', '.join(modules)}"], check=True)


def test_the_edge_and_the_server_make_up_the_line():
    edge, server = (
        resolved(ROOT / "compose", name, LINE="figs", LANE="7")
        for name in ("edge.yaml", "server.yaml")
    )
    nodes = {process.node for process in processes(read_line(ROOT / "compose/line.toml"))}
    assert sorted([*edge["services"], *server["services"]]) == sorted(
        {*nodes, "broker", "operator"}
    )
    assert edge["services"]["sorter"]["command"][-2:] == ["--lane", "7"]
    assert edge["secrets"]["sorter"]["file"].endswith("/secrets/figs.sorter.7.password")


@pytest.fixture
def site(tmp_path):
    """A copy of compose/, on free ports, with simulated eggs whose grades are known."""
    folder = shutil.copytree(
        ROOT / "compose", tmp_path / "compose", ignore=shutil.ignore_patterns("secrets", ".env")
    )
    text = (folder / "line.toml").read_text().replace("8883", str(lines.free_port()))
    for table in ("[console]", "[monitor]"):
        text = text.replace(table, f"{table}\nport = {lines.free_port()}")
    (folder / "line.toml").write_text(text.replace("travel_ms = 400", "travel_ms = 3000"))
    eggs.mean_model(axis=eggs.AXIS[1:]).save(folder / "eggs.model")
    return folder


def test_every_service_becomes_healthy_and_the_line_grades(site):
    project = resolved(site)
    operator = Container(project, "operator", site)
    assert operator.run("secure", "line.toml") == 0
    services = {name: s for name, s in project["services"].items() if name != "operator"}
    order = TopologicalSorter({name: s.get("depends_on", ()) for name, s in services.items()})
    containers = {name: Container(project, name, site) for name in order.static_order()}

    def graded():
        with spectraline.open_archive(site / "volumes/archive") as archive:
            return archive.rows("from items where status = 'ok' and outlet = 3")

    with ExitStack() as stack:
        for container in containers.values():
            stack.enter_context(container.start(container.service["command"]))
        for name in services.keys() - {"broker"}:
            lines.wait_for(containers[name].is_healthy, what=f"the {name} to be healthy")
        assert operator.run("deploy", "eggs.model", "line.toml") == 0
        lines.wait_for(graded, what="graded items")
    assert not containers["sorter"].is_healthy()
