"""The broker that `run` starts on loopback for a line that names none."""

import os
import shutil
import socket
import sys
import time

from spectraline.supervisor.child import Child, tethered
from spectraline_nodes.bus.address import post_private_broker
from spectraline_schemas.errors import InputError
from spectraline_schemas.limits import MAX_MESSAGE_BYTES
from spectraline_schemas.line import Line
from spectraline_schemas.memory import MALLOC

EMBEDDED = "SPECTRALINE_EMBEDDED_BROKER"
"""Set it to 1 to use the embedded broker even where Mosquitto is installed."""
MOSQUITTO_TUNING = f"""\
set_tcp_nodelay true
max_packet_size {MAX_MESSAGE_BYTES + 1024}
max_inflight_messages 100
max_queued_messages 10000
max_queued_bytes {2 * MAX_MESSAGE_BYTES}
"""


def find_mosquitto() -> str | None:
    if os.name != "posix" or os.environ.get(EMBEDDED) == "1":
        return None
    return shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin:/usr/local/sbin")


def start_private_broker(line: Line) -> Child:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if mosquitto := find_mosquitto():
        config = line.folder / "mosquitto.conf"
        config.write_text(
            f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_type error\n{MOSQUITTO_TUNING}"
        )
        broker = Child("broker", tethered([mosquitto, "-c", str(config)]), environment=MALLOC)
    elif line.replicas:
        raise InputError("Replicas need Mosquitto. Install it, or remove `replicas`.")
    else:
        module = "spectraline.supervisor.embedded_broker"
        broker = Child("broker", [sys.executable, "-P", "-m", module, str(port)])
    while broker.exit_status() is None and not _listens(port):
        time.sleep(0.01)
    post_private_broker(line, f"mqtt://127.0.0.1:{port}")
    return broker


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
