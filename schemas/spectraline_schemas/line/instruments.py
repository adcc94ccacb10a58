"""The kinds of instrument."""

from typing import Annotated, Literal

from pydantic import Field

from spectraline_schemas.line.camera import Linescan
from spectraline_schemas.line.folder import Folder
from spectraline_schemas.line.instrument import InstrumentSettings
from spectraline_schemas.line.kinds import PluginKind, by_kind
from spectraline_schemas.line.paths import LocalPath
from spectraline_schemas.line.spectrometer import Seabreeze
from spectraline_schemas.spectra import Quantity


class Paced(InstrumentSettings):
    rate: Annotated[float, Field(ge=0, le=1e6)] = 10
    """Items a second. At 0, as fast as the line decides them."""
    items: Annotated[int, Field(ge=1)] | None = None
    """Stop after this many."""


class Simulator(Paced):
    """Simulated eggs."""

    kind: Literal["simulator"] = "simulator"
    seed: Annotated[int, Field(ge=0)] | None = None


class Replay(Paced):
    """A file of spectra, played once, or round and round to reach `items`."""

    kind: Literal["replay"] = "replay"
    file: LocalPath
    quantity: Quantity | None = None


class Mqtt(InstrumentSettings):
    """Spectra sent to the lane's `inbox` topic."""

    kind: Literal["mqtt"] = "mqtt"
    quantity: Quantity | None = None
    """For messages that state none."""


class PluginInstrument(InstrumentSettings, PluginKind):
    """A kind from the entry points `spectraline.instruments`."""


type AnyInstrument = Annotated[
    InstrumentSettings,
    by_kind(Simulator, Replay, Mqtt, Folder, Seabreeze, Linescan, otherwise=PluginInstrument),
]
