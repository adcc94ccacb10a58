"""The line file."""

from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from spectraline_schemas.errors import InputError
from spectraline_schemas.fields import Name
from spectraline_schemas.line.actuators import Modbus, Plc
from spectraline_schemas.line.archive import ArchiveOptions
from spectraline_schemas.line.broker import BrokerOptions
from spectraline_schemas.line.console import Console
from spectraline_schemas.line.instruments import AnyInstrument
from spectraline_schemas.line.monitor import Monitor
from spectraline_schemas.line.paths import LocalPath
from spectraline_schemas.line.sorters import AnySorter
from spectraline_schemas.line.spectrometer import ModbusTrigger
from spectraline_schemas.manifest import Stage
from spectraline_schemas.settings import Settings, read_settings


class Lane(Settings):
    name: Name
    instrument: AnyInstrument | None = None
    """Left out when another lane's camera feeds this one."""
    sorter: AnySorter

    @model_validator(mode="after")
    def _check_trigger(self) -> Self:
        trigger, sorter = getattr(self.instrument, "trigger", None), self.sorter
        if isinstance(trigger, ModbusTrigger) and isinstance(sorter, Modbus):
            by_default = "address" not in trigger.model_fields_set
            if by_default and sorter.address and trigger.device == sorter.device:
                raise ValueError(
                    "the trigger would read another lane's registers; give it "
                    f"`address = {sorter.address}`, like the sorter"
                )
        return self

    @property
    def fed_lanes(self) -> list[str]:
        """The lanes that this lane's instrument feeds."""
        if self.instrument is None:
            return []
        return list(dict.fromkeys([self.name, *self.instrument.other_lanes()]))


class Plugin(Settings):
    """A node of the user's own. `secure` gives it an account."""

    name: Name
    command: Annotated[list[str], Field(min_length=1)] | None = None
    """For `run` to supervise: the program and its arguments, run without a shell in the line
    file's folder. Left out for a plug-in that is started elsewhere."""


class Line(BrokerOptions, ArchiveOptions):
    format: Literal[1] = 1
    line: Name
    model: LocalPath | None = None
    """Seeds the first start; afterwards `deploy` changes it. Without one, the line collects."""
    state: LocalPath = Field(default=Path(".spectraline"), validate_default=True)
    """Where spools, the active model and references are kept."""
    spool_mb: Annotated[float, Field(ge=1)] = 4096
    """The limit of each spool."""
    combine_middle: bool = False
    """Run preprocess, selector and classifier in one process."""
    replicas: dict[Stage, Annotated[int, Field(ge=1, le=64)]] = {}
    """Processes that share a middle node's work. Needs Mosquitto."""
    console: Console | None = None
    """`run` starts the console if this table is present."""
    monitor: Monitor | None = None
    """`run` starts the monitor if this table is present."""
    plugins: list[Plugin] = []
    lanes: Annotated[list[Lane], Field(min_length=1, max_length=1000)]

    @model_validator(mode="before")
    @classmethod
    def _check_nesting(cls, table: Any) -> Any:
        for key in ("instrument", "sorter"):
            if isinstance(table, dict) and key in table:
                raise ValueError(f"the {key} belongs to a lane; head its table [lanes.{key}]")
        return table

    @field_validator("lanes", "plugins", mode="before")
    @classmethod
    def _check_brackets(cls, tables: Any, info: ValidationInfo) -> Any:
        if isinstance(tables, dict):
            raise ValueError(f"begin each with [[{info.field_name}]], in double brackets")
        return tables

    @model_validator(mode="after")
    def _check_lanes(self) -> Self:
        names = Counter(lane.name for lane in self.lanes)
        feeds = Counter(name for lane in self.lanes for name in lane.fed_lanes)
        for name in names | feeds:
            if name in ("status", "all"):
                raise ValueError(f"{name!r} is a reserved word; give the lane another name")
            if names[name] != 1:
                raise ValueError(f"there must be one lane named {name!r}, not {names[name]}")
            if feeds[name] != 1:
                raise ValueError(f"lane {name!r} needs one instrument, and has {feeds[name]}")
        if self.combine_middle and self.replicas:
            raise ValueError("choose either combine_middle or replicas")
        if len({plugin.name for plugin in self.plugins}) < len(self.plugins):
            raise ValueError("give each plug-in a name of its own")
        return self

    @model_validator(mode="after")
    def _check_plcs(self) -> Self:
        owners: dict[Hashable, str] = {}
        for lane in self.lanes:
            for place in lane.sorter.places() if isinstance(lane.sorter, Plc) else ():
                if (owner := owners.setdefault(place, lane.name)) != lane.name:
                    raise ValueError(
                        f"lanes {owner!r} and {lane.name!r} would overwrite each other's commands "
                        "in one PLC; give each its own `address`, 54 apart, or its own `nodes`"
                    )
        return self

    def lane(self, name: str | None) -> Lane:
        """The lane of this name. A line of one lane needs none."""
        for lane in self.lanes:
            if lane.name == name or (name is None and len(self.lanes) == 1):
                return lane
        names = ", ".join(lane.name for lane in self.lanes)
        raise InputError(f"Choose a lane of line {self.line!r} with --lane: {names}.")

    def lane_names(self, only: str | None) -> list[str]:
        return [self.lane(only).name] if only else [lane.name for lane in self.lanes]

    @property
    def folder(self) -> Path:
        """This line's own part of the state folder."""
        return self.state / self.line

    def node_folder(self, node: Literal["instrument", "sorter"], lane: str) -> Path:
        return self.folder / f"{node}-{lane}"


def read_line(path: Path, copy: Path | None = None) -> Line:
    if not (copy or path.exists()):
        raise InputError(f"There is no {path}. Name the line file, or run `spectraline init`.")
    return read_settings(path, Line, copy)
