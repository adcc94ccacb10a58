"""The line file's keys for the console."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from spectraline_schemas.line.hosts import Host, Port
from spectraline_schemas.line.paths import LocalPath
from spectraline_schemas.settings import Settings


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
