"""Write a node of your own.

from spectraline.plugin import Plugin

plugin = Plugin("brightness")

@plugin.on_spectrum
def measure(item):
    return {"mean": item.values.mean()}

plugin.run()
"""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from spectraline_nodes.announced import announced
from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.host import own_line, serve
from spectraline_schemas import topics
from spectraline_schemas.errors import InputError, explain
from spectraline_schemas.fields import Name
from spectraline_schemas.line import read_line
from spectraline_schemas.manifest import SPECTRUM
from spectraline_schemas.messages.batches import Raw
from spectraline_schemas.messages.context import Axis, Reference
from spectraline_schemas.messages.items import Prediction, Sorted, Status
from spectraline_schemas.messages.records import Extra
from spectraline_schemas.spectra import AxisUnit, Floats, Quantity

__all__ = ["Decision", "Item", "Plugin", "Spectrum", "topics"]

type Result = Mapping[str, Any] | None


@dataclass(frozen=True, slots=True)
class Item:
    lane: str
    stream: str
    sequence: int
    sample_id: str | None
    lot: str | None
    time_ns: int
    """When it passed the sensor, in UTC."""


@dataclass(frozen=True, slots=True)
class Spectrum(Item):
    """An item as measured. Its arrays are read-only, and have one value a band."""

    values: Floats
    axis: Floats
    unit: AxisUnit
    quantity: Quantity | None
    dark: Floats | None
    white: Floats | None


@dataclass(frozen=True, slots=True)
class Decision(Item):
    """An item as sorted."""

    status: Status
    grade: str | None
    outlet: int
    predictions: dict[str, Prediction]
    """By target."""


class Plugin:
    """Hears a line's items. What a handler returns about one appears in the view `extras`.

    Where `spectraline run` starts it, it takes its name and its line from the line file.
    """

    def __init__(self, name: str | None = None, line_file: str | Path | None = None) -> None:
        try:
            self.bus = _join(name, line_file)
            """Timers, alarms and every topic."""
        except (InputError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            raise SystemExit(2) from None

    def on_spectrum[H: Callable[[Spectrum], Result]](self, handler: H) -> H:
        """Call `handler` with each spectrum."""
        axes = announced(self.bus, topics.AXIS, _describe)
        references = announced(self.bus, topics.REFERENCE, _dark_and_white)

        def measured(delivery: Delivery[Raw]) -> None:
            raw, lane = delivery.message, delivery.lane
            axis = axes[lane, raw.axis]
            reference = references[lane, raw.reference] if raw.reference else (None, None)
            for n, values in enumerate(_read_only(raw.arrays[SPECTRUM])):
                item = lane, raw.stream, raw.sequences[n], raw.sample_ids[n], raw.lot
                self._handle(handler, Spectrum(*item, raw.times_ns[n], values, *axis, *reference))

        self.bus.subscribe(topics.RAW, measured)
        return handler

    def on_decision[H: Callable[[Decision], Result]](self, handler: H) -> H:
        """Call `handler` with each item that a sorter has sent on its way."""

        def decided(delivery: Delivery[Sorted]) -> None:
            for i in delivery.message.items:
                item = delivery.lane, i["stream"], i["sequence"], i["sample_id"], i["lot"]
                predictions = {p["target"]: p for p in i.get("predictions", ())}
                outcome = i["status"], i["grade"], i["outlet"], predictions
                self._handle(handler, Decision(*item, i["time_ns"], *outcome))

        self.bus.subscribe(topics.SORTED, decided)
        return handler

    def record(self, item: Item, result: Mapping[str, Any]) -> bool:
        """Send a result to the archive. False if there is no connection."""
        if taken := sorted(result.keys() & Extra.model_fields.keys()):
            raise ValueError(f"The key {taken[0]!r} is reserved; give that result another name.")
        plain = to_jsonable_python(dict(result), inf_nan_mode="null", fallback=lambda v: v.tolist())
        extra = Extra(stream=item.stream, sequence=item.sequence, **plain)
        return self.bus.publish(topics.EXTRA, extra, lane=item.lane, name=self.bus.instance)

    def run(self) -> None:
        """Serve until Ctrl-C, or until the line stops. It reconnects by itself."""
        serve(self.bus, lambda _: None)

    def _handle[I: Item](self, handler: Callable[[I], Result], item: I) -> None:
        try:
            if (result := handler(item)) is not None:
                if not isinstance(result, Mapping):
                    raise TypeError(f"Return a dict or None, not {type(result).__name__}.")
                self.record(item, result)
        except Exception as error:  # One item's failure must not cost the rest of its batch.
            self.bus.health.error(f"{type(error).__name__}: {error}", error)
        self.bus.health.count(1)


def _join(name: str | None, line_file: str | Path | None) -> Bus:
    listed = os.environ.get("SPECTRALINE_PLUGIN")
    name, read = listed or name, read_line if line_file else own_line
    line_file = line_file or os.environ.get("SPECTRALINE_LINE")
    if not (name and line_file):
        raise InputError(
            "List this plug-in under [[plugins]] in a line file and use `spectraline run`, "
            'or give it a name and the line file: Plugin("name", "line.toml").'
        )
    try:
        TypeAdapter(Name).validate_python(name)
    except ValidationError as error:
        raise InputError(f"Plug-in {name!r}: {explain(error)}.") from None
    return Bus(read(Path(line_file)), "plugin", name)


def _describe(axis: Axis) -> tuple[Floats, AxisUnit, Quantity | None]:
    return _read_only(axis.positions), axis.unit, axis.quantity


def _dark_and_white(reference: Reference) -> tuple[Floats | None, Floats | None]:
    dark, white = (_read_only(s.counts) if s else None for s in (reference.dark, reference.white))
    return dark, white


def _read_only(values: Floats | list[float]) -> Floats:
    array = np.asarray(values).view()
    array.flags.writeable = False
    return array
