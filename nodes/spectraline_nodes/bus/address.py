"""Where a line's broker is."""

from contextlib import suppress

from spectraline_schemas.files import write_durably
from spectraline_schemas.line import Line

PORTS = {"mqtt": 1883, "mqtts": 8883}
ADDRESS, OWNER = "broker", "broker.owner"
"""Files in a line's state folder. The second holds the folder's inode, which a copy lacks."""


def post_private_broker(line: Line, url: str) -> None:
    write_durably(line.folder / ADDRESS, url.encode())
    write_durably(line.folder / OWNER, b"%d" % line.folder.stat().st_ino)


def forget_private_broker(line: Line) -> None:
    for name in (OWNER, ADDRESS):
        (line.folder / name).unlink(missing_ok=True)


def broker_url(line: Line) -> str:
    if line.broker:
        return line.broker
    with suppress(FileNotFoundError):
        # Commands in a copy of a running line's folder must not reach the original.
        if (line.folder / OWNER).read_bytes() == b"%d" % line.folder.stat().st_ino:
            return (line.folder / ADDRESS).read_text()
    raise ConnectionError(
        "the line names no broker, and `spectraline run` has not started a private one"
    )
