"""The keys of a watched folder."""

from typing import Annotated, Literal

from pydantic import Field

from spectraline_schemas.line.instrument import InstrumentSettings
from spectraline_schemas.line.paths import LocalPath
from spectraline_schemas.spectra import AxisUnit, Quantity


class Folder(InstrumentSettings):
    """The files that a vendor's program saves."""

    kind: Literal["folder"] = "folder"
    path: LocalPath
    pattern: str = "*"
    """For the files' names, in any letter case."""
    quantity: Quantity | None = None
    unit: AxisUnit | None = None
    settle_ms: Annotated[float, Field(ge=10)] = 250
    """A file is read once it has not changed for this long."""
    patience_s: Annotated[float, Field(gt=0)] = 10
    """The same, for a file that cannot be read or is unlike those before it."""
    wait_for_close: bool = True
    """Leave a file alone while a program on this machine has it open for writing."""
