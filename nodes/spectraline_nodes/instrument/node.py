"""Joins a driver to the lanes that it feeds."""

from collections.abc import Callable, Sequence
from itertools import batched, groupby

from spectraline_nodes.bus import Bus
from spectraline_nodes.catalogue import lane_of
from spectraline_nodes.instrument.acquisition import Acquisition
from spectraline_nodes.instrument.deployment import Step
from spectraline_nodes.instrument.driver import (
    Acknowledging,
    Reading,
    Referenced,
    SelfExposing,
    SelfReferencing,
)
from spectraline_nodes.instrument.feed import Feed
from spectraline_nodes.instrument.graders import Graders
from spectraline_nodes.instrument.references import References
from spectraline_nodes.instrument.requests import Desk
from spectraline_schemas.errors import InputError
from spectraline_schemas.limits import MAX_BATCH
from spectraline_schemas.messages.commands import TakeReference
from spectraline_schemas.messages.context import Axis, ReferenceSpectrum
from spectraline_schemas.messages.status import NodeStatus

MAX_UNDECIDED = 512
MAX_UNDECIDED_VALUES = 4 << 20


class InstrumentNode:
    def __init__(self, bus: Bus) -> None:
        lane = bus.line.lane(lane_of(bus))
        if lane.instrument is None:
            raise InputError(f"Lane {lane.name} is fed by another lane's instrument; run that one.")
        self._bus, self._graders = bus, Graders(bus)
        folder = bus.line.node_folder("instrument", lane.name)
        self._references = References(folder, lane.instrument)
        self._feeds = {n: Feed(bus, bus.line.lane(n), self._references) for n in lane.fed_lanes}
        self._own = self._feeds[lane.name]
        self._acquisition = Acquisition(bus, lane, self._own.recorder, self._opened, self._deliver)
        driver = self._acquisition.driver
        self._spooled = driver.spooled if isinstance(driver, Acknowledging) else None
        self._references_itself = isinstance(driver, SelfReferencing)
        self._is_open = self._is_ready = self._is_renewing = False
        settings = lane.instrument.model_dump(mode="json")
        for feed in self._feeds.values():
            Desk(bus, feed, self._graders, self._take_reference)
            feed.on_ping.append(self._pace)
            feed.recorder.event("start", "Started", settings=settings, stream=feed.streams.stream)
        bus.health.on_report.append(self._describe)
        bus.on_stop.append(self._close)
        bus.every(0.25, self._tend)
        self._tend()
        self._acquisition.start()

    def _opened(self, axis: Axis | None) -> None:
        self._is_open = True
        for feed in self._feeds.values():
            feed.axis = axis or feed.axis
        self._tend()

    def _deliver(self, readings: Sequence[Reading]) -> None:
        def destination(reading: Reading) -> tuple[str | None, str | None]:
            has_spectrum = reading.values is not None and reading.axis
            return reading.lane, reading.axis.digest if has_spectrum and reading.axis else None

        for (lane, has_axis), group in groupby(readings, destination):
            feed = self._feeds[lane] if lane else self._own
            for batch in batched(group, MAX_BATCH, strict=False):
                if feed.take(batch, batch[0].axis if has_axis else None) and self._spooled:
                    self._spooled(batch)

    def _tend(self) -> None:
        references = self._references
        references.review(self._own.axis, self._acquisition.exposure)
        # A model that needs them raises its own alarm. A line that collects has none to do so.
        matters = references.valid or (references.have_lapsed and not self._own.shelf.active)
        self._bus.health.alarm("references", references.complaint if matters else None)
        if self._references_itself and references.complaint:
            self._renew_references()
        else:
            for feed in self._feeds.values():
                feed.tend()
        self._pace()

    def _pace(self) -> None:
        """Tell a source that can wait how far it may go. It starts once the whole line is up."""
        feeds = self._feeds.values()
        self._is_ready = self._is_ready or all(map(self._is_served, feeds))
        if self._is_ready and all(feed.recorder.fullness < 0.5 for feed in feeds):
            bands = len(self._own.axis.positions) if self._own.axis else 1
            undecided = min(MAX_UNDECIDED, MAX_UNDECIDED_VALUES // bands)
            self._acquisition.allow(sum(feed.streams.recorded or 0 for feed in feeds) + undecided)

    def _is_served(self, feed: Feed) -> bool:
        active = feed.shelf.active
        lacking = active and self._graders.lacking(feed.lane.name, active.model.digest)
        unreferenced = self._references_itself and not self._references.valid
        return feed.streams.recorded is not None and not lacking and not unreferenced

    def _renew_references(self) -> None:
        def record(step: Step) -> None:
            self._own.recorder.event("reference", step() or "")

        def finish(step: Step) -> None:
            self._is_renewing = False
            record(step)

        if self._is_open and not self._is_renewing:
            self._is_renewing = True
            self._take_reference(TakeReference(kind="dark"), record)
            self._take_reference(TakeReference(kind="white"), finish)

    def _take_reference(self, action: TakeReference, attempt: Callable[[Step], None]) -> None:
        driver = self._acquisition.driver
        finds_exposure = action.find_exposure or action.kind == "product"
        if not isinstance(driver, Referenced):
            raise InputError("This kind of instrument takes no references; correct at the source.")
        if finds_exposure and not isinstance(driver, SelfExposing):
            raise InputError("This kind of instrument cannot find its exposure.")

        def measure() -> ReferenceSpectrum | None:
            if finds_exposure and isinstance(driver, SelfExposing):
                driver.find_exposure()
            return None if action.kind == "product" else driver.measure_reference(action.kind)

        def store() -> str:
            if (spectrum := measuring.result()) and self._own.axis:
                self._references.take(action.kind, spectrum, self._own.axis)
            self._references.review(self._own.axis, self._acquisition.exposure)
            done = f"Took the {action.kind} reference." if spectrum else "Set the exposure."
            if integration_ms := (self._acquisition.exposure or {}).get("integration_ms"):
                done += f" The integration time is {integration_ms} ms."
            return f"{done} {self._references.complaint or ''}".strip()

        measuring = self._acquisition.submit(measure)
        measuring.add_done_callback(lambda _: self._bus.call(lambda: attempt(store)))

    def _describe(self, status: NodeStatus) -> None:
        status.lanes = {name: feed.state() for name, feed in self._feeds.items()}

    def _close(self) -> None:
        """Stay until the sorters have heard of every item, or plainly will not."""
        self._acquisition.stop()
        streams = [feed.streams for feed in self._feeds.values()]
        self._bus.run_until(lambda: all(s.settled for s in streams), 0.5)  # A sorter's two pings.
        self._bus.run_until(lambda: all(s.settled or not s.has_sorter for s in streams), 3)


start = InstrumentNode
