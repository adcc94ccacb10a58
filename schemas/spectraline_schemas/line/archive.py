"""The line file's keys for the archive."""

from pathlib import Path

from pydantic import Field

from spectraline_schemas.line.paths import LocalPath
from spectraline_schemas.settings import Settings


class ArchiveOptions(Settings):
    archive: LocalPath = Field(default=Path("archive"), validate_default=True)
