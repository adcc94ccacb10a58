"""The line file's keys for the broker."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from spectraline_schemas.line.paths import LocalPath
from spectraline_schemas.settings import Settings


def check_broker_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.username or parts.password:
        raise ValueError("keep accounts and passwords out of the broker's address")
    if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname or parts.port == 0:
        raise ValueError("write the broker as mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS")
    return url


class BrokerOptions(Settings):
    broker: Annotated[str, AfterValidator(check_broker_url)] | None = None
    """Left out, `run` starts a private broker on loopback."""
    secrets: LocalPath = Field(default=Path("secrets"), validate_default=True)
    """For an mqtts broker: the certificate and the passwords that `secure` writes."""
