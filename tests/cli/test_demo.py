"""The first command that a new user runs, on a machine with no broker."""

import os
import re
import signal
import socket
import subprocess
from urllib.request import urlopen

import psutil

from spectraline_data.archive import is_archive, open_archive
from tests.support import lines
from tests.support.commands import SPECTRALINE, spectraline
from tests.support.consoles import wait_for

NO_BROKER = os.environ | {"SPECTRALINE_EMBEDDED_BROKER": "1"}


def test_it_serves_its_console_and_sums_up_the_archive_after_ctrl_c(tmp_path):
    port, archive, scratch = lines.free_port(), tmp_path / "archive", tmp_path / "scratch"
    scratch.mkdir()
    command = (*SPECTRALINE, "demo", "--port", port, "--archive", archive)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with lines.process(*command, env=NO_BROKER | {"TMPDIR": str(scratch)}, **pipes) as demo:
        wait_for(lambda: lines.listening(port) and is_archive(archive))
        with urlopen(f"http://127.0.0.1:{port}") as page:
            assert "simulated-eggs" in page.read().decode()
        rows = open_archive(archive).rows
        wait_for(lambda: len(rows("SELECT DISTINCT grade FROM items WHERE outlet > 0")) == 3)
        children = psutil.Process(demo.pid).children(recursive=True)
        assert any("embedded_broker" in " ".join(child.cmdline()) for child in children)
        demo.send_signal(signal.SIGINT)
        summary, messages = demo.communicate()
    assert demo.returncode == 0, messages
    assert "Traceback" not in messages
    assert "simulated eggs" in messages
    assert f"http://127.0.0.1:{port}" in messages
    assert summary.startswith("Simulated eggs")
    archived = rows("SELECT outlet, grade, count() n FROM items WHERE status = 'ok' GROUP BY ALL")
    assert sorted(re.findall(r"outlet ([1-3]) +(\w+) +([\d,]+)", summary)) == sorted(
        (str(row["outlet"]), row["grade"], f"{row['n']:,}") for row in archived
    )
    assert not rows("FROM items WHERE sample_id NOT LIKE 'simulated-%'")
    assert not psutil.wait_procs(children, timeout=60)[1]
    assert not any(scratch.iterdir())


def test_it_stops_by_itself_after_so_many_eggs():
    result = spectraline("demo", "--items", 100, "--rate", 0, "--no-console", env=NO_BROKER)
    assert result.stdout.startswith("Simulated eggs: 100 items")
    assert "http" not in result.stderr


def test_a_port_that_is_taken_is_refused_before_the_training():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = spectraline("demo", "--port", taken.getsockname()[1], status=2)
    assert "--port" in result.stderr
    assert "Training" not in result.stderr
