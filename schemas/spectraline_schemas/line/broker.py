"""The line file's keys for the broker."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from spectraline_schemas.line.hosts import check_url
from spectraline_schemas.line.paths import LocalPath
from spectraline_schemas.settings import Settings

type BrokerUrl = Annotated[str, AfterValidator(lambda url: check_url(url, "mqtt", "mqtts"))]


class BrokerOptions(Settings):
    broker: BrokerUrl | None = None
    """Left out, `run` starts a private broker on loopback."""
    secrets: LocalPath = Field(default=Path("secrets"), validate_default=True)
    """For an mqtts broker: the certificate and the passwords that `secure` writes."""
