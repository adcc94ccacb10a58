"""Brokers as `spectraline secure` sets them up."""

import subprocess
from contextlib import contextmanager

from spectraline.security.folder import secure
from spectraline_schemas.line import read_line
from tests.support import lines
from tests.support.commands import program


def address():
    return f"mqtts://localhost:{lines.free_port()}"


@contextmanager
def broker(line_file, prefix=()):
    """Secure the line, and run its broker, which logs to `broker.log`."""
    secure(line := read_line(line_file))
    log = line_file.with_name("broker.log")
    command = [*prefix, program("mosquitto"), "-c", "mosquitto.conf"]
    with (
        log.open("w") as file,
        lines.process(
            *command, cwd=line.secrets / "broker", stdout=file, stderr=subprocess.STDOUT
        ) as process,
    ):
        lines.wait_for(lambda: " running" in log.read_text(), what="Mosquitto")
        yield process
