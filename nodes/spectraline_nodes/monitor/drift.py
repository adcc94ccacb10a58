"""Keeps every lane's charts, across restarts, and raises their alarms."""

import time
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

from pydantic import JsonValue

from spectraline_models.drift import ControlChart
from spectraline_models.runtime import model_file
from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.monitor.charts import describe
from spectraline_nodes.monitor.gates import GateCharts
from spectraline_nodes.monitor.lab import LabChecks, lab_charts
from spectraline_nodes.monitor.references import ReferenceCharts
from spectraline_nodes.stored import Stored
from spectraline_schemas import topics
from spectraline_schemas.errors import InputError
from spectraline_schemas.limits import MAX_TEXT
from spectraline_schemas.line.monitor import Monitor
from spectraline_schemas.messages.context import ModelFile, Reference
from spectraline_schemas.messages.drift import AcceptDrift, Chart, Drift
from spectraline_schemas.messages.items import Sorted
from spectraline_schemas.messages.records import Event

SAVE_S = 30
MODELS_KEPT = 8


@dataclass
class _Lane:
    gates: dict[str, GateCharts] = field(default_factory=dict)
    """By model, the present one last. A rollback finds its charts as it left them."""
    references: ReferenceCharts = field(default_factory=ReferenceCharts)
    accepted_ns: int | None = None


class _Saved(Stored):
    lanes: dict[str, _Lane] = {}
    origins: dict[str, str] = {}
    """A model that differs from another only in its grade rules carries on that one's charts."""


class DriftWatch:
    def __init__(self, bus: Bus, settings: Monitor) -> None:
        self.charts: dict[str, list[Chart]] = {}
        """By lane. Replaced as a whole, so any thread may read it."""
        self._bus, self._settings = bus, settings
        self._path = bus.line.folder / "monitor" / "charts.json"
        self._state, self._lab = self._load(), LabChecks(bus)
        self._lanes = {
            n: self._state.lanes.setdefault(n, _Lane()) for n in bus.line.lane_names(None)
        }
        self._references: dict[str, Reference] = {}
        self._published: dict[str, Drift] = {}
        self._alarms: dict[str, str] = {}
        bus.subscribe(topics.MODEL, self._model_announced)
        for lane in self._lanes:  # The broker may still hold the references of a former lane.
            bus.subscribe(topics.REFERENCE, self._reference_announced, lane=lane)
        bus.subscribe(topics.ACCEPT_DRIFT, self._accept)
        bus.on_connect.append(self._published.clear)
        bus.on_stop.append(self._save)
        bus.every(SAVE_S, self._save)
        bus.every(1, self._review)
        self._review()

    def add(self, delivery: Delivery[Sorted]) -> None:
        gates = self._lanes[delivery.lane].gates
        for model, items in groupby(delivery.message.items, itemgetter("model")):
            if model:
                origin = self._origin(model)
                gates[origin] = charts = gates.pop(origin, None) or GateCharts()
                charts.add(items, self._settings)
        while len(gates) > MODELS_KEPT:
            del gates[next(iter(gates))]

    def _origin(self, model: str) -> str:
        return self._state.origins.get(model, model)

    def _model_announced(self, delivery: Delivery[ModelFile]) -> None:
        manifest, _ = model_file.unpack(bytes(delivery.message.body))
        if manifest.parent and manifest.change == "new grades":
            self._state.origins[delivery.message.digest] = self._origin(manifest.parent)

    def _reference_announced(self, delivery: Delivery[Reference]) -> None:
        self._references[delivery.lane] = delivery.message
        self._lanes[delivery.lane].references.add(delivery.message, self._settings.lamp_share)

    def _accept(self, delivery: Delivery[AcceptDrift]) -> None:
        name, lane = delivery.lane, self._lanes[delivery.lane]
        lane.gates = {model: GateCharts() for model in list(lane.gates)[-1:]}
        lane.references, lane.accepted_ns = ReferenceCharts(), time.time_ns()
        if reference := self._references.get(name):
            lane.references.add(reference, self._settings.lamp_share)
        text = f"Lane {name} is taken as normal, and its charts start anew."
        self._record("accept_drift", text, lane=name, by=delivery.message.by)
        self._save()
        self._review()

    def _control_charts(self, name: str) -> dict[str, ControlChart]:
        lane = self._lanes[name]
        if (model := next(reversed(lane.gates), None)) is None:
            return lane.references.charts
        checks = (c for c in self._lab.latest if (c.lane, self._origin(c.model)) == (name, model))
        return lane.gates[model].all() | lane.references.charts | lab_charts(checks)

    def _review(self) -> None:
        self.charts = {
            lane: [describe(*entry) for entry in self._control_charts(lane).items()]
            for lane in self._lanes
        }
        alarms = {}
        for lane, charts in self.charts.items():
            drift = Drift(charts=charts, accepted_ns=self._lanes[lane].accepted_ns)
            if drift != self._published.get(lane):
                self._bus.publish(topics.DRIFT, drift, lane=lane)
                self._published[lane] = drift
            for chart in charts:
                if chart.alarm:
                    alarms[f"drift {lane} {chart.name}"[:MAX_TEXT]] = f"Lane {lane}: {chart.alarm}"
        for name in alarms.keys() ^ self._alarms.keys():
            self._bus.health.alarm(name, text := alarms.get(name))
            kind = "alarm" if text else "alarm_cleared"
            self._record(kind, text or f"{name} has cleared", alarm=name)
        self._alarms = alarms

    def _record(self, kind: str, text: str, **details: JsonValue) -> None:
        event = Event(time_ns=time.time_ns(), node="monitor", kind=kind, text=text, details=details)
        self._bus.publish(topics.EVENT, event)

    def _load(self) -> _Saved:
        try:
            return _Saved.load(self._path)
        except InputError:  # Charts can be learnt again, which beats refusing to start the line.
            kept = self._path.replace(self._path.with_suffix(".unreadable"))
            self._bus.health.error(f"Cannot read the saved charts, now {kept}; they start anew.")
            return _Saved()

    def _save(self) -> None:
        self._state.saved(self._path)
