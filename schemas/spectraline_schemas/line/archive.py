"""The line file's keys for the archive."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from spectraline_schemas.line.paths import LocalPath
from spectraline_schemas.settings import Settings


def _check_url(url: str) -> str:
    if not re.fullmatch(r"s3://[\w.-]+(/[^/]+)*/?", url):
        raise ValueError("write it as s3://BUCKET or s3://BUCKET/PATH")
    return url


def _check_endpoint(endpoint: str) -> str:
    if not re.fullmatch(r"https?://[^/@\s]+/?", endpoint):
        raise ValueError("write the server as https://HOST or http://HOST:PORT, without keys")
    return endpoint


class S3(Settings):
    """S3-compatible storage. Its keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."""

    url: Annotated[str, AfterValidator(_check_url)]
    endpoint: Annotated[str, AfterValidator(_check_endpoint)]
    region: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")] = "us-east-1"


class ArchiveOptions(Settings):
    archive: LocalPath = Field(default=Path("archive"), validate_default=True)
    keep_spectra_days: Annotated[int, Field(ge=1, le=36_500)] | None = None
    """Older spectra are removed, unless they have lab values. Their decisions stay."""
    keep_items_days: Annotated[int, Field(ge=1, le=36_500)] | None = None
    """Older decisions, spectra and extras are removed, unless they have lab values."""
    s3: S3 | None = None
    """Where to copy sealed files."""

    @model_validator(mode="after")
    def _check_retention(self) -> Self:
        spectra, items = self.keep_spectra_days, self.keep_items_days
        if spectra and items and spectra > items:
            raise ValueError("spectra go with their items; raise keep_items_days")
        return self
