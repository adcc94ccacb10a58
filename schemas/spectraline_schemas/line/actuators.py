"""The keys of sorters that move something."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from spectraline_schemas.fields import Outlet, Text
from spectraline_schemas.line.hosts import check_url
from spectraline_schemas.line.paths import LocalPath
from spectraline_schemas.line.sorter import SorterSettings
from spectraline_schemas.line.wiring import REGISTERS, ModbusLink, Pin, PlcLink


class Plc(SorterSettings, PlcLink):
    pulse_ms: Annotated[int, Field(ge=1, le=65_535)] = 50
    tracking: Literal["time", "encoder"] = "time"
    """Whether the PLC fires at a time that it is given, or follows the item by its number."""
    watchdog_ms: Annotated[float, Field(ge=100)] = 1000
    """A PLC whose clock stands still for this long counts as dead."""

    @abstractmethod
    def places(self) -> list[Hashable]:
        """What it uses of the PLC, and no other lane may."""


class Modbus(Plc, ModbusLink):
    """A PLC that serves Modbus TCP."""

    kind: Literal["modbus"] = "modbus"

    def places(self) -> list[Hashable]:
        return [(self.device, self.address + offset) for offset in range(REGISTERS)]


class Opcua(Plc):
    """A PLC that serves OPC UA."""

    kind: Literal["opcua"] = "opcua"
    url: Annotated[str, AfterValidator(lambda url: check_url(url, "opc.tcp", needs_port=True))]
    nodes: str = "ns=2;s=Spectraline.{}"
    """Each variable's node id, with {} for its name."""
    user: Text | None = None
    password_env: str = "SPECTRALINE_OPCUA_PASSWORD"
    """The environment variable that holds the user's password."""
    certificate: LocalPath | None = None
    private_key: LocalPath | None = None
    server_certificate: LocalPath | None = None

    def places(self) -> list[Hashable]:
        return [(urlsplit(self.url).netloc.lower(), self.nodes)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.nodes.count("{}") != 1:
            raise ValueError("nodes needs one {} for a variable's name, as in ns=2;s=Lane1.{}")
        files = (self.certificate, self.private_key, self.server_certificate)
        if (any(files) or self.user) and not all(files):
            raise ValueError(
                "encryption, without which no password is sent, needs all of certificate, "
                "private_key and server_certificate"
            )
        return self


class Gpio(SorterSettings):
    """A pin for each gate."""

    kind: Literal["gpio"] = "gpio"
    pins: dict[Outlet, Pin]
    """By outlet. The fail-safe outlet has none."""
    pulse_ms: Annotated[float, Field(ge=0.1, le=1000)] = 50
    active_high: bool = True
    tolerance_ms: Annotated[float, Field(gt=0)] = 10
    """A pulse that cannot start within this of its time is left out."""
    heartbeat_pin: Pin | None = None
    """Toggles while the sorter is deciding, for a watchdog relay."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.fail_safe in self.pins:
            raise ValueError(
                f"outlet {self.fail_safe} is the fail-safe, so it must be where items go when no "
                "pin is on; remove its pin"
            )
        for outlet in (*self.outlets.values(), self.borderline, self.sample):
            if outlet not in (*self.pins, self.fail_safe, None):
                raise ValueError(f"outlet {outlet} has no pin; add it, as in {{ {outlet} = 17 }}")
        return self
