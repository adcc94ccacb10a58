"""Ocean Optics spectrometers, through python-seabreeze.

The driver reopens a failed unit itself, so that items which pass meanwhile are still reported.
"""

import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from spectraline_nodes.hardware.alarms import Alarms
from spectraline_nodes.instrument.driver import Bench, Reading
from spectraline_nodes.instrument.spectrometer.attached import Attached, take
from spectraline_nodes.instrument.spectrometer.cooler import Cooler
from spectraline_nodes.instrument.spectrometer.exposure import find_exposure
from spectraline_nodes.instrument.spectrometer.link import BadFrame
from spectraline_nodes.instrument.spectrometer.positions import Positions
from spectraline_nodes.instrument.spectrometer.triggers import Cue, Trigger, listen, open_trigger
from spectraline_nodes.instrument.spectrometer.unit import Unit
from spectraline_nodes.stored import Stored
from spectraline_schemas.errors import InputError
from spectraline_schemas.line.spectrometer import READOUT_MS, EdgeTrigger, Seabreeze
from spectraline_schemas.messages.context import Axis, ReferenceSpectrum
from spectraline_schemas.spectra import Floats

IDLE_S = 0.1
RETRY_S = 1
EDGE_POLL_MS = 10
EDGE_VAGUE_NS = 50_000_000
"""An edge whose time is known no better than this cannot time a gate."""
UNSTATED_SLACK_MS = 250
"""How long an item is taken to stay beyond its scans, if the line file does not say."""
REFERENCE_SCANS, REFERENCE_MS = 20, 2000
LONGEST_FOUND_MS = 2000
DIMMEST_WHITE = 0.02
"""Of full scale. The node also compares it with the dark."""


class Found(Stored):
    """An integration time that was found. It holds until the line file states another."""

    stated_ms: float = 0
    found_ms: float = 0


class Spectrometer:
    def __init__(self, settings: Seabreeze, bench: Bench) -> None:
        self._settings, self._bench = settings, bench
        self._alarms = Alarms(bench.alarm)
        self._cooler = Cooler(settings, self._alarms)
        self._positions = Positions(settings.positions, settings.position_gap_ms or 0, self._alarms)
        self._edge = settings.trigger if isinstance(settings.trigger, EdgeTrigger) else None
        self._requests = listen(settings, bench)
        self._trigger: Trigger | None = None
        self._cues: deque[Cue] = deque()
        self._source: Attached | None = None
        self._unit: Unit | None = None
        self._serial = settings.serial
        self._tended_s = -float(RETRY_S)
        self._no_edge_ns = 0

        deadline_ms = bench.lane.sorter.deadline_ms
        if settings.busy_ms(settings.integration_ms) >= deadline_ms:
            raise InputError(
                f"{settings.describe(settings.integration_ms)}, but the sorter must decide within "
                f"{deadline_ms:g} ms. Lower scans or integration_ms, or move the gate."
            )
        budget_ms = min(settings.window_ms or deadline_ms, deadline_ms / settings.positions)
        self._longest_ms = min(0.8 * budget_ms / settings.frames - READOUT_MS, LONGEST_FOUND_MS)
        self._found_file = bench.folder / "exposure.json"
        found, self._integration_ms = Found.load(self._found_file), settings.integration_ms
        if found.stated_ms == self._integration_ms and settings.busy_ms(found.found_ms) < budget_ms:
            self._integration_ms = found.found_ms

    def open(self) -> Axis | None:
        self._tend()
        self._trigger = open_trigger(self._settings, self._requests, self._bench, self._alarms)
        return self._unit.axis if self._unit else None

    def close(self) -> None:
        self._disconnect()
        if self._trigger:
            self._trigger.close()
            self._trigger = None

    def read(self) -> Sequence[Reading]:
        assert self._trigger
        self._alarms.expire()
        if not (self._unit and (self._cues or self._edge)):
            self._tend()
        began_ns = time.monotonic_ns()
        if self._edge and self._unit:
            began_ns -= round((self._integration_ms + READOUT_MS) * 1e6) + EDGE_VAGUE_NS
            positions = self._await_edge(self._unit)
        else:
            self._cues += self._trigger.wait(0 if self._cues else IDLE_S)
            # Only the latest can still be in view.
            positions = [self._missed(self._cues.popleft()) for _ in range(len(self._cues) - 1)]
            if self._cues:
                positions.append(self._measure(self._cues.popleft(), self._trigger))
        if not positions:
            return self._positions.overdue(began_ns)
        return [item for position in positions for item in self._positions.add(position)]

    def exposure(self) -> Mapping[str, float | str]:
        settings = self._settings
        return {
            "serial": self._serial or "",
            "integration_ms": self._integration_ms,
            "scans": settings.scans,
            "boxcar": settings.boxcar,
            "correct_dark_counts": float(settings.correct_dark_counts),
            "correct_nonlinearity": float(settings.correct_nonlinearity),
            "cooler_c": "off" if settings.cooler_c is None else settings.cooler_c,
        }

    def measure_reference(self, kind: str) -> ReferenceSpectrum:
        with self._running_free() as unit:
            self._cooler.require_settled(unit)
            scans = min(REFERENCE_SCANS, int(REFERENCE_MS / unit.integration_ms))
            unit.frame()  # It may have begun before the tile was in place.
            frames = np.array([unit.frame() for _ in range(max(scans, self._settings.scans))])
            if unit.saturates(frames):
                raise InputError(
                    f"The {kind} saturates at {unit.integration_ms:g} ms. Lower integration_ms, "
                    "or add --find-exposure."
                )
            levels = frames[:, unit.used].mean(axis=1)
            if np.ptp(levels) > 0.05 * levels.mean() + 0.002 * unit.full_scale:
                raise InputError(
                    f"The light changed while the {kind} was measured. Keep items out of view, "
                    "let the lamp warm up, and try again."
                )
            counts = unit.spectrum(frames)
            if kind == "white" and counts.max() < DIMMEST_WHITE * unit.full_scale:
                raise InputError("The white is too dim. Check the lamp, or add --find-exposure.")
            return ReferenceSpectrum(
                counts=counts.tolist(),
                time_ns=time.time_ns(),
                exposure=dict(self.exposure()),
                temperature_c=self._cooler.temperature_c,
            )

    def find_exposure(self) -> None:
        with self._running_free() as unit:
            try:
                find_exposure(unit, self._longest_ms)
                found = Found(stated_ms=self._settings.integration_ms, found_ms=unit.integration_ms)
                found.saved(self._found_file)
                self._integration_ms = unit.integration_ms
            finally:
                if unit.integration_ms != self._integration_ms:
                    unit.expose(self._integration_ms)

    def _measure(self, cue: Cue, trigger: Trigger) -> Reading:
        """A spectrum counts only if its scans ended before the item left or the next one came."""
        settings, unit = self._settings, self._unit
        window_ms = settings.window_ms or settings.busy_ms(self._integration_ms) + UNSTATED_SLACK_MS
        leaves_ns = cue.clock_ns + window_ms * 1e6
        if unit is None:
            return self._reading(cue)
        if (
            not cue.timely
            or time.monotonic_ns() + settings.scans * unit.integration_ms * 1e6 > leaves_ns
        ):
            return self._missed(cue)
        try:
            frames = np.array([unit.frame() for _ in range(settings.frames)])[-settings.scans :]
        except Exception as error:
            self._fail(error)
            return self._reading(cue)
        ended_ns = time.monotonic_ns()
        self._cues += trigger.wait(0)
        if ended_ns > leaves_ns or (self._cues and self._cues[0].clock_ns < ended_ns):
            return self._missed(cue)
        return self._judge(cue, unit, frames)

    def _await_edge(self, unit: Unit) -> list[Reading]:
        """An idle belt gives no frame, which is no fault."""
        asked_ns = time.monotonic_ns()
        try:
            frame = unit.poll(EDGE_POLL_MS)
        except Exception as error:
            self._fail(error)
            return [self._reading(Cue(asked_ns))] if isinstance(error, BadFrame) else []
        # A frame that sat unread belongs to an item that is further down the belt than it seems.
        now_ns, since_ns = time.monotonic_ns(), self._no_edge_ns or asked_ns
        self._no_edge_ns = asked_ns if frame is None else 0
        if frame is None:
            return []
        if now_ns - since_ns > EDGE_VAGUE_NS:
            return [self._missed(Cue(since_ns - round(unit.integration_ms * 1e6)))]
        self._tend()  # Only now, since a unit that waits for an edge may answer nothing else.
        return [self._judge(Cue(now_ns - round(unit.integration_ms * 1e6)), unit, frame[None])]

    def _judge(self, cue: Cue, unit: Unit, frames: Floats) -> Reading:
        reading = self._reading(cue)
        try:
            reading.values, reading.axis = unit.spectrum(frames), unit.axis
            reading.status = "ok" if self._cooler.holds else "no_reference"
        except BadFrame as error:
            reading.status = "invalid"
            if not unit.saturates(frames):
                self._fail(error)
        if unit.saturates(frames):
            reading.status = "saturated"
        return reading

    def _reading(self, cue: Cue) -> Reading:
        return Reading(cue.clock_ns, None, None, "no_spectrum", cue.sample_id, cue.item_number)

    def _missed(self, cue: Cue) -> Reading:
        self._alarms.flash(
            "missed_trigger",
            "An item was gone, or the next had come, before it could be measured. If this goes "
            "on, space the items or shorten the exposure.",
        )
        return self._reading(cue)

    @contextmanager
    def _running_free(self) -> Iterator[Unit]:
        """The unit, taking frames on request. An armed one is reopened for that."""
        try:
            if self._edge:
                self._disconnect()
            yield self._unit or self._connect()
        except InputError:
            raise
        except Exception as error:
            self._fail(error)
            raise InputError(
                f"The spectrometer failed: {error}. Check it, and try again."
            ) from None
        finally:
            if self._edge:
                self._disconnect()
                self._tended_s = -float(RETRY_S)

    def _tend(self) -> None:
        """Once a second: reopen the unit, or see that it is still there and cool."""
        if time.monotonic() - self._tended_s < RETRY_S:
            return
        try:
            unit = self._unit
            if unit is None:
                unit = self._connect()
                self._cooler.check(unit)
                if self._edge:
                    unit.arm(self._edge)
                if "spectrometer" in self._alarms:
                    self._alarms.flash("spectrometer", "The spectrometer was out, and is back.")
            else:
                unit.ping()
                self._cooler.check(unit)
        except InputError as refusal:
            self._disconnect()
            self._alarms.set("spectrometer", str(refusal))
        except Exception as error:
            self._fail(error)
        self._tended_s = time.monotonic()

    def _connect(self) -> Unit:
        self._source = take(self._settings.serial)
        if stale := self._source.stale_bytes:
            text = f"The spectrometer held {stale} bytes from before, which were thrown away."
            self._alarms.flash("stale_bytes", text)
        try:
            unit = Unit(self._source, self._settings, self._bench.stopping)
            unit.start(self._integration_ms)
        except Exception:
            self._disconnect()
            raise
        self._unit, self._serial, self._integration_ms = unit, unit.serial, unit.integration_ms
        self._no_edge_ns = 0
        self._bench.reopened(unit.axis)
        return unit

    def _disconnect(self) -> None:
        if self._source:
            self._source.close()
        self._source = self._unit = None

    def _fail(self, error: Exception) -> None:
        """A request may be left open, and only reopening keeps its frame from the next item."""
        self._disconnect()
        if not self._bench.stopping.is_set():
            text = f"The spectrometer failed, and is being reopened: {error}."
            self._alarms.set("spectrometer", text)


create = Spectrometer
