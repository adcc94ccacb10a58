"""The keys of a line-scan camera."""

from typing import Literal

from spectraline_schemas.line.instrument import InstrumentSettings


class Linescan(InstrumentSettings):
    kind: Literal["linescan"] = "linescan"
