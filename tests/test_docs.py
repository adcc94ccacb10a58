"""The manual is true: its commands run, its options exist, and its links lead somewhere.

Blocks fenced as `sh` or `python` run in page order, in a folder with the examples and the simulated
eggs. Those fenced as `console` need hardware or a user's files, so only their options are checked.
Those fenced as `py` are fragments, or need a line around them, and are only compiled.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest
import typer

from spectraline.main import build_app
from spectraline_schemas.line import read_line
from tests.support import commands, lines
from tests.support.commands import ROOT

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
FENCE = re.compile(r"^ *```(\w+)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
RUN = re.compile(r"^spectraline run (\S+).*\n\Z", re.MULTILINE)


def blocks(page, *languages):
    return [text for name, text in FENCE.findall(page.read_text("utf-8")) if name in languages]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    shutil.copytree(ROOT / "examples", folder / "examples")
    subprocess.run([sys.executable, "examples/simulated_eggs.py"], cwd=folder, check=True)
    return folder


def keep_running(line_file, stack):
    """As in a second terminal, on ports that no other test has."""
    text = line_file.read_text()
    for table in ("console", "monitor"):
        text = re.sub(rf"(?m)^\[{table}\].*", f"[{table}]\nport = {lines.free_port()}", text)
    line_file.write_text(text)
    stack.enter_context(lines.running(line_file))
    status = [*commands.SPECTRALINE, "status", line_file]
    lines.wait_for(lambda: subprocess.run(status, capture_output=True).returncode == 0)


@each([page for page in MANUAL if blocks(page, "sh", "python")])
def test_commands_run(page, start, tmp_path):
    folder = shutil.copytree(start, tmp_path / "work")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    runners = {"sh": [commands.program("bash"), "-euo", "pipefail"], "python": [sys.executable]}
    with ExitStack() as stack:
        for language, block in FENCE.findall(page.read_text("utf-8")):
            if language not in runners:
                continue
            result = subprocess.run(
                [*runners[language], "-c", RUN.sub("", block)],
                cwd=folder,
                env=os.environ | {"PATH": path},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            assert result.returncode == 0, block + result.stdout + result.stderr
            if run := RUN.search(block):
                keep_running(folder / run[1], stack)


@each(PAGES)
def test_options_exist(page):
    application = typer.main.get_command(build_app([]))
    scripts = "".join(blocks(page, "sh", "console")).replace("\\\n", " ")
    calls = re.findall(r"(?m)^(?:\$ )?(?:.*uv run )?spectraline (.*)", scripts)
    calls += re.findall(r"`spectraline ([^`]*)`", FENCE.sub("", page.read_text("utf-8")))
    for call in calls:
        words, command = shlex.split(call.partition(" | ")[0], comments=True), application
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {"--help", *(name for p in command.params for name in p.opts + p.secondary_opts)}
        assert {word for word in words if re.fullmatch(r"--?[a-z-]+", word)} <= known, call


@each(PAGES)
def test_code_parses(page, tmp_path):
    for block in blocks(page, "python", "py"):
        compile(block, page.name, "exec")
    for block in blocks(page, "toml"):
        if {"line", "lanes"} <= tomllib.loads(block).keys():
            (tmp_path / "line.toml").write_text(block, "utf-8")
            read_line(tmp_path / "line.toml")


@each(PAGES)
def test_links_lead_somewhere(page):
    prose = FENCE.sub("", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in readme] == []
