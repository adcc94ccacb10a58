"""The keys of a USB spectrometer, and of what triggers it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from spectraline_schemas.fields import Text
from spectraline_schemas.line.instrument import InstrumentSettings
from spectraline_schemas.line.wiring import ModbusLink, Pin
from spectraline_schemas.settings import Settings

READOUT_MS = 2
"""Allowed for each scan, beyond its integration time."""


class EdgeTrigger(Settings):
    """A pulse on the spectrometer's own trigger input."""

    kind: Literal["edge"]
    mode: Annotated[int, Field(ge=1, le=255)] | None = None
    """The firmware's number for it. By default 4 on a USB2000+ or Flame-S, 3 on a NIRQuest."""


class GpioTrigger(Settings):
    """A photo-eye on a pin."""

    kind: Literal["gpio"]
    pin: Pin
    active_high: bool = True
    debounce_ms: Annotated[float, Field(ge=0, le=10_000)] = 2
    """The eye must have been clear for this long for an edge to count."""


class MqttTrigger(Settings):
    """A message on the lane's `measure` topic."""

    kind: Literal["mqtt"]


class TimerTrigger(Settings):
    """At `items_per_hour`."""

    kind: Literal["timer"]


class ModbusTrigger(ModbusLink):
    """A PLC counts its triggers and numbers its items."""

    kind: Literal["modbus"]
    poll_ms: Annotated[float, Field(ge=0.5, le=50)] = 2


def _as_table(trigger: Any) -> Any:
    return {"kind": trigger} if isinstance(trigger, str) else trigger


type AnyTrigger = Annotated[
    EdgeTrigger | GpioTrigger | MqttTrigger | TimerTrigger | ModbusTrigger,
    Field(discriminator="kind"),
    BeforeValidator(_as_table),
]


class Seabreeze(InstrumentSettings):
    """An Ocean Optics spectrometer on USB."""

    kind: Literal["seabreeze"] = "seabreeze"
    serial: Annotated[Text, Field(coerce_numbers_to_str=True)] | None = None
    """May be left out if only one is attached."""
    trigger: AnyTrigger = MqttTrigger(kind="mqtt")
    items_per_hour: Annotated[float, Field(gt=0)] | None = None
    """The line's top speed."""
    dwell_ms: Annotated[float, Field(gt=0)] | None = None
    """How long an item stays in view after a trigger. By default until the next is due."""
    integration_ms: Annotated[float, Field(gt=0, le=60_000)] = 10
    scans: Annotated[int, Field(ge=1, le=5000)] = 1
    """Averaged at each trigger."""
    discard_scans: Annotated[int, Field(ge=0, le=10)] = 1
    """Dropped after each trigger, since a free-running scan may have begun before it."""
    positions: Annotated[int, Field(ge=1, le=100)] = 1
    """Triggers on one item, whose spectra are averaged."""
    position_gap_ms: Annotated[float, Field(gt=0)] | None = None
    """A longer pause between triggers means a new item."""
    boxcar: Annotated[int, Field(ge=0, le=100)] = 0
    """Pixels on each side that are averaged with each pixel."""
    correct_dark_counts: bool = False
    correct_nonlinearity: bool = False
    range_nm: tuple[float, float] | None = None
    """Pixels outside it are dropped, and may saturate."""
    saturation: Annotated[float, Field(ge=0.1, lt=1)] = 0.98
    """The share of full scale from which a pixel counts as saturated."""
    cooler_c: Annotated[float, Field(ge=-50, le=40)] | None = None
    cooler_tolerance_c: Annotated[float, Field(gt=0)] = 1
    cooler_settle_s: Annotated[float, Field(ge=0)] = 30
    """How long it must have held its temperature before a reference is taken."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.trigger.kind == "timer" and self.items_per_hour is None:
            raise ValueError("a timer needs items_per_hour")
        if self.trigger.kind == "edge" and self.scans > 1:
            raise ValueError("an edge exposes one scan; to average several edges, set positions")
        if self.positions > 1 and self.position_gap_ms is None:
            raise ValueError(
                "with several positions, set position_gap_ms: longer than the time between "
                "triggers on one item, and shorter than the time between items"
            )
        if self.range_nm and self.range_nm[0] >= self.range_nm[1]:
            raise ValueError("write range_nm as [lowest, highest]")
        if (window_ms := self.window_ms) and self.busy_ms(self.integration_ms) > window_ms:
            raise ValueError(
                f"{self.describe(self.integration_ms)}, but items_per_hour and dwell_ms leave "
                f"{window_ms:g} ms; lower scans or integration_ms, or slow the line"
            )
        return self

    @property
    def period_ms(self) -> float | None:
        """Between triggers, at top speed."""
        return self.items_per_hour and 3_600_000 / self.items_per_hour / self.positions

    @property
    def window_ms(self) -> float | None:
        """In which the scans for one trigger must end."""
        return min(filter(None, (self.period_ms, self.dwell_ms)), default=None)

    @property
    def frames(self) -> int:
        """Read at each trigger."""
        return 1 if self.trigger.kind == "edge" else self.scans + self.discard_scans

    def busy_ms(self, integration_ms: float) -> float:
        return self.frames * (integration_ms + READOUT_MS)

    def describe(self, integration_ms: float) -> str:
        dropped = f" ({self.frames - self.scans} discarded)" if self.frames > self.scans else ""
        return (
            f"{self.frames} × {integration_ms:g} ms of scans{dropped} take "
            f"{self.busy_ms(integration_ms):g} ms with their readout"
        )
