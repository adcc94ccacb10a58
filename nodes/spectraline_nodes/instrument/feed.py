"""One lane's items: numbered, stamped, spooled, and only then published."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from spectraline_models.runtime.adapter import NeedsReferences
from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.fit import make_adapter
from spectraline_nodes.host import claim
from spectraline_nodes.instrument.driver import Reading
from spectraline_nodes.instrument.labels import Labels
from spectraline_nodes.instrument.notices import Notices
from spectraline_nodes.instrument.references import References
from spectraline_nodes.instrument.shelf import Loaded, Shelf
from spectraline_nodes.instrument.streams import Streams
from spectraline_nodes.spool.frames import Kind
from spectraline_nodes.spool.log import SpoolFull
from spectraline_nodes.spool.recorder import Recorder
from spectraline_nodes.stored import Stored
from spectraline_schemas import codec, topics
from spectraline_schemas.errors import InputError
from spectraline_schemas.limits import MAX_TEXT
from spectraline_schemas.line import Lane
from spectraline_schemas.manifest import SPECTRUM
from spectraline_schemas.messages.batches import Raw
from spectraline_schemas.messages.clock import Ping
from spectraline_schemas.messages.context import Axis
from spectraline_schemas.messages.items import Status, Trigger, TriggeredItem
from spectraline_schemas.messages.status import LaneState

FLOOD_ITEMS = 1024
"""With fewer undecided, a slow round trip was a pause, and they may yet be graded in time."""
NO_RULES = "The model has no grade rules, so items fail safe. Run `spectraline deploy --grades`."


class _LastAxis(Stored):
    instrument: str = ""
    """The hash of its settings. With others, it may give another axis."""
    axis: Axis | None = None


class Feed:
    def __init__(self, bus: Bus, lane: Lane, references: References) -> None:
        self._bus, self.lane, self._references = bus, lane, references
        folder = bus.line.node_folder("instrument", lane.name)
        refusal = f"Lane {lane.name} already has an instrument, in {folder}. Stop it first."
        bus.on_stop.append(claim(folder, "instrument", refusal))
        self.shelf = Shelf(folder, seed := bus.line.model)
        if seed and seed.is_file() and not self.shelf.has_had(seed):
            bus.health.log.warning(
                "Lane %s keeps its present model. To grade with %s, run `spectraline deploy`.",
                lane.name,
                seed,
            )
        self.streams = Streams()
        self.recorder = Recorder(bus, lane, folder, self.streams.checkpoint)
        self.streams.restore(self.recorder.spool.recovered)
        self.recorder.spool.recovered.clear()
        self.notices = Notices(bus, lane, self.recorder)
        self.labels = Labels(lane, folder, self.recorder)
        self._axis_path = folder / "axis.json"
        instrument = codec.digest(lane.model_dump_json(include={"instrument"}).encode())
        last = _LastAxis.load(self._axis_path)
        self._last = last if last.instrument == instrument else _LastAxis(instrument=instrument)
        self.axis = self._last.axis
        """The latest, against which a new model is checked."""
        self._deadline_ms, self._round_trip_ms = lane.sorter.deadline_ms, 0.0
        self.on_ping: list[Callable[[], object]] = []
        self._fit = lru_cache(16)(self._check_fit)
        self._noted: tuple[int, set[str]] = (0, set())
        """The spool's end after the latest note, and the streams that it calls finished."""
        bus.subscribe(topics.PING, self._pinged, lane=lane.name)
        bus.every(1, self._retire_streams)
        bus.on_stop.append(self._note_streams)

    def take(self, readings: Sequence[Reading], axis: Axis | None) -> bool:
        """Send up to a batch of items, which all have a spectrum on `axis`, or all have none."""
        self.axis = axis or self.axis
        stream, lot, active = self.streams.stream, self.labels.lot, self.shelf.active
        status = self.fit(active)[0] if axis else "no_spectrum"
        if status == "ok" and self._is_swamped():
            status = "late"
        items = self._number(readings, status)
        model = active.model.digest if active else None
        spooled = True
        try:
            if axis:
                payload = self._bus.encode(self._raw(readings, items, axis, status))
                self.recorder.append(Kind.RAW, payload)
                if status != "late":
                    self._bus.publish_encoded(topics.RAW, payload, lane=self.lane.name)
            else:
                self.recorder.append(Kind.PRIVATE, self.streams.checkpoint(len(items)))
        except SpoolFull:
            spooled = False
            for item in items:
                item["status"] = "spool_full"
                self.labels.to_draw += item.pop("sampled", False)  # The lab needs its spectrum.
        self.streams.count += len(items)
        trigger = Trigger(stream=stream, model=model, lot=lot, items=items)
        self._bus.publish(topics.TRIGGER, trigger, lane=self.lane.name)
        self._bus.health.count(len(items), (time.monotonic_ns() - readings[0].clock_ns) / 1e6)
        return spooled

    def fit(self, loaded: Loaded | None) -> tuple[Status, str | None]:
        """Whether a model can grade what the instrument gives now, and if not, why."""
        if loaded is None:
            return "no_model", None
        valid = self._references.valid
        stale = self._references.latest is not None and valid is None
        axis = self.axis and self.axis.digest
        status, why = self._fit(loaded, axis, valid and valid.digest, stale)
        # Not cached, since what ails the references changes while they stay invalid.
        return status, (self._references.complaint or why) if status == "no_reference" else why

    def tend(self) -> None:
        """Keep what the next item will need on the bus, and the alarms true."""
        active = self.shelf.active
        with suppress(SpoolFull, OSError):
            for notice in (active and active.file, self.axis, self._references.valid):
                if notice:
                    self.notices.use(notice)
            if self.axis is not self._last.axis:
                self._last = self._last.saved(self._axis_path, axis=self.axis)
        complaint = self.fit(active)[1]
        if active and self.lane.sorter.outlets and not active.model.grade_names:
            complaint = complaint or NO_RULES
        self._bus.health.alarm(f"model {self.lane.name}", complaint)

    def state(self) -> LaneState:
        active, valid = self.shelf.active, self._references.valid
        return LaneState(
            stream=self.streams.stream,
            items=self.streams.count,
            model=active.model.digest if active else None,
            previous_model=self.shelf.previous_digest,
            deployment=self.shelf.number,
            axis=self.axis.digest if self.axis else None,
            reference=valid.digest if valid else None,
            lot=self.labels.lot,
            samples_to_draw=self.labels.to_draw,
        )

    def _is_swamped(self) -> bool:
        """Whether more spectra would only hold up their own triggers, or the sorter."""
        is_flood = self.streams.count - (self.streams.recorded or 0) > FLOOD_ITEMS
        waits_ms = max(1e3 * self._bus.jammed_s, self._round_trip_ms if is_flood else 0)
        return waits_ms > self._deadline_ms / 4

    def _check_fit(
        self, loaded: Loaded, _axis: str | None, _reference: str | None, stale: bool
    ) -> tuple[Status, str | None]:
        if self.axis is None:
            return "ok", None
        try:
            make_adapter(loaded.model, self.axis, self._references.valid)
        except NeedsReferences as error:
            return "no_reference", str(error)
        except InputError as error:
            return "misfit", f"The model does not fit lane {self.lane.name}. {error}"
        if stale and self.axis.quantity == "counts" and loaded.model.manifest.quantity is None:
            return "no_reference", None
        return "ok", None

    def _number(self, readings: Sequence[Reading], status: Status) -> list[TriggeredItem]:
        to_utc_ns, labels = time.time_ns() - time.monotonic_ns(), self.labels
        first_number = self.streams.earlier_items + 1
        items = []
        for sequence, reading in enumerate(readings, self.streams.count):
            item: TriggeredItem = {
                "sequence": sequence,
                "sample_id": labels.next_id(reading.sample_id, first_number + sequence)[:MAX_TEXT],
                "clock_ns": reading.clock_ns,
                "time_ns": reading.clock_ns + to_utc_ns,
            }
            if reading.status != "ok" or status != "ok":
                item["status"] = status if reading.status == "ok" else reading.status
            if labels.to_draw and reading.status == "ok" and reading.values is not None:
                item["sampled"] = True
                labels.to_draw -= 1
            if reading.item_number is not None:
                item["item_number"] = reading.item_number
            if reading.position is not None:
                item["position"] = reading.position
            items.append(item)
        return items

    def _raw(
        self, readings: Sequence[Reading], items: list[TriggeredItem], axis: Axis, status: Status
    ) -> Raw:
        active, reference = self.shelf.active, self._references.valid
        return Raw.of(
            {SPECTRUM: np.array([reading.values for reading in readings], np.float32)},
            stream=self.streams.stream,
            sequences=[item["sequence"] for item in items],
            sample_ids=[item["sample_id"] for item in items],
            times_ns=[item["time_ns"] for item in items],
            model=self.notices.use(active.file) if active and status == "ok" else None,
            axis=self.notices.use(axis),
            reference=self.notices.use(reference) if reference else None,
            lot=self.labels.lot,
            deadline_ms=self._deadline_ms,
        )

    def _retire_streams(self) -> None:
        end, finished = self._noted
        if finished and self.recorder.spool.synced >= end:
            self.streams.forget(finished)
            self._noted = (end, set())
        elif not finished and self.streams.finished:
            self._note_streams()

    def _note_streams(self) -> None:
        with suppress(SpoolFull):
            self.recorder.append(Kind.PRIVATE, self.streams.checkpoint(), past_limit=True)
            self._noted = (self.recorder.spool.end, self.streams.finished)

    def _pinged(self, delivery: Delivery[Ping]) -> None:
        if pong := self.streams.answer(delivery.message):
            self._round_trip_ms = delivery.message.round_trip_ms
            self._bus.publish(topics.PONG, pong, lane=self.lane.name)
        else:
            self._bus.health.error(f"A second sorter wants lane {self.lane.name}. Stop it.")
        for listener in self.on_ping:
            listener()
