"""The line file's keys for the console and the monitor."""

from spectraline_schemas.settings import Settings


class Console(Settings):
    host: str = "127.0.0.1"
    port: int = 8080


class Monitor(Settings):
    pass


class ConsoleOptions(Settings):
    console: Console | None = None
    """`run` starts the console if this table is present."""
    monitor: Monitor | None = None
    """`run` starts the monitor if this table is present."""
