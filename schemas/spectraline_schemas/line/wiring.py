"""The keys that say where a PLC or a pin is."""

from typing import Annotated

from pydantic import Field

from spectraline_schemas.line.hosts import Host, Port
from spectraline_schemas.settings import Settings

REGISTERS = 54
"""In a lane's map."""

type Pin = Annotated[int, Field(ge=0)] | Annotated[str, Field(min_length=1, max_length=32)]
"""A GPIO number, or one of gpiozero's names such as "BOARD11"."""


class PlcLink(Settings):
    timeout_ms: Annotated[float, Field(ge=10, le=5000)] = 250
    """For an answer from the PLC."""


class ModbusLink(PlcLink):
    host: Host
    port: Port = 502
    device_id: Annotated[int, Field(ge=0, le=255)] = 1
    address: Annotated[int, Field(ge=0, le=2**16 - REGISTERS)] = 0
    """Of the first holding register of this lane's map, counted from 0."""

    @property
    def device(self) -> tuple[str, int, int]:
        return self.host.lower(), self.port, self.device_id
