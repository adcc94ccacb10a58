"""Where a line's broker is."""

from pathlib import Path

from spectraline_schemas.line import Line

PORTS = {"mqtt": 1883, "mqtts": 8883}


def address_file(line: Line) -> Path:
    """Where `run` writes the address of a private broker."""
    return line.folder / "broker"


def broker_url(line: Line) -> str:
    if line.broker:
        return line.broker
    try:
        return address_file(line).read_text()
    except FileNotFoundError:
        raise ConnectionError(
            "the line names no broker, and `spectraline run` has not started a private one"
        ) from None
