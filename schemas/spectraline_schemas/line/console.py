"""The line file's keys for the console and the monitor."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from spectraline_schemas.line.paths import LocalPath
from spectraline_schemas.settings import Settings

type Host = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]+$", max_length=253)]
type Port = Annotated[int, Field(ge=1, le=65_535)]


class Console(Settings):
    host: Host = "127.0.0.1"
    """An address off loopback needs a password."""
    port: Port = 8080
    password_file: LocalPath | None = None
    """Or set SPECTRALINE_CONSOLE_PASSWORD."""
    certificate: LocalPath | None = None
    """With `key`, both in PEM: serve HTTPS."""
    key: LocalPath | None = None
    query_rows: Annotated[int, Field(ge=1, le=100_000)] = 10_000
    query_s: Annotated[float, Field(gt=0, le=600)] = 10

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("give both certificate and key, or neither")
        return self

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.certificate else 'http'}://{host}:{self.port}"


class Monitor(Settings):
    host: Host = "127.0.0.1"
    port: Port | None = None
    """For Prometheus. Left out, it is 9464 whenever that is free."""
    baseline_items: Annotated[int, Field(ge=100, le=10_000_000)] = 500
    """A model's first items on a lane, from which the charts learn what is normal."""
    shift_sd: Annotated[float, Field(ge=0.5, le=3)] = 1
    """The rise of a gate's average that raises an alarm, in standard deviations of one item."""
    lamp_share: Annotated[float, Field(gt=0, lt=1)] = 0.8
    """A white reference below this share of the brightest so far raises an alarm."""


class ConsoleOptions(Settings):
    console: Console | None = None
    """`run` starts the console if this table is present."""
    monitor: Monitor | None = None
    """`run` starts the monitor if this table is present."""
