"""Real brokers and real node processes."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

from spectraline_schemas.memory import MALLOC
from tests.support.commands import SPECTRALINE, program


def wait_for(condition, timeout_s=60, what="the condition", pause_s=0.02):
    """Return the first true result of `condition`."""
    end = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < end, f"Timed out waiting for {what}"
        time.sleep(pause_s)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@contextmanager
def process(*command, **options):
    """A process that is asked to stop at the end, and killed if it will not."""
    with subprocess.Popen(list(map(str, command)), **options) as child:
        try:
            yield child
        finally:
            if child.poll() is None:
                os.kill(child.pid, signal.SIGCONT)
                child.terminate()
            try:
                child.wait(60)
            except subprocess.TimeoutExpired:
                child.kill()
                raise


@contextmanager
def mosquitto(folder):
    """The address of a Mosquitto on loopback, set up as `run` does it."""
    port = free_port()
    config = folder / f"mosquitto-{port}.conf"
    config.write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\nlog_type error\n"
    )
    with process(program("mosquitto"), "-c", config, env=os.environ | MALLOC):
        wait_for(lambda: listening(port), what="Mosquitto")
        yield f"mqtt://127.0.0.1:{port}"


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, default=str, ensure_ascii=False)


def write_line(folder, instrument=None, sorter=None, **keys):
    """A line file of one lane, unless `lanes` is given."""
    lane = {
        "name": "1",
        "instrument": instrument or {"kind": "mqtt"},
        "sorter": {"kind": "log", "travel_ms": 5000} | (sorter or {}),
    }
    table = {"line": "test", "archive": "archive", "lanes": [lane]} | keys
    path = folder / "line.toml"
    path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in table.items()))
    return path


def node(name, line_file, *arguments, **options):
    return process(*SPECTRALINE, "node", name, line_file, *arguments, **options)


def running(line_file, **options):
    """`spectraline run`, stopped cleanly at the end."""
    return process(*SPECTRALINE, "run", line_file, **options)
