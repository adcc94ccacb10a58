"""The kinds of sorter."""

from typing import Annotated, Literal

from spectraline_schemas.line.actuators import Gpio, Modbus, Opcua
from spectraline_schemas.line.kinds import PluginKind, by_kind
from spectraline_schemas.line.paths import LocalPath
from spectraline_schemas.line.sorter import SorterSettings


class Log(SorterSettings):
    """Moves nothing, and writes each action to a file."""

    kind: Literal["log"] = "log"
    file: LocalPath | None = None
    """By default `actions.log` in the sorter's state folder, which keeps only the latest."""


class PluginSorter(SorterSettings, PluginKind):
    """A kind from the entry points `spectraline.actuators`."""


type AnySorter = Annotated[
    SorterSettings, by_kind(Log, Modbus, Opcua, Gpio, otherwise=PluginSorter)
]
