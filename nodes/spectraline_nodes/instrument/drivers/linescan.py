"""A push-broom camera as an instrument: each object that passes is an item, in its own lane."""

import pkgutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from spectraline_data.imaging.masks import Masks
from spectraline_data.imaging.scan import open_matching, open_scan
from spectraline_data.imaging.segment import masks_for
from spectraline_data.imaging.stream import Passed, Stream
from spectraline_nodes.hardware.alarms import Alarms
from spectraline_nodes.instrument.driver import Bench, Reading
from spectraline_nodes.instrument.drivers.linescan_sources import (
    BusCamera,
    Camera,
    Capture,
    CubeCamera,
    FolderCamera,
)
from spectraline_schemas import codec
from spectraline_schemas.errors import InputError
from spectraline_schemas.line.camera import Linescan
from spectraline_schemas.messages.context import Axis
from spectraline_schemas.messages.items import Status

STRADDLING = 0.25
"""An object with this share of itself in a second lane could be sorted by either."""
MAX_GLARE = 0.5
CHECK_REFERENCES_S = 1


def create(settings: Linescan, bench: Bench) -> LinescanInstrument:
    if settings.lanes and bench.lane.name not in settings.lanes:
        raise InputError(f"The camera is on lane {bench.lane.name!r}; add that to its `lanes`.")
    camera: Camera
    if settings.cube:
        camera = CubeCamera(settings.cube, settings, bench)
    elif settings.folder:
        camera = FolderCamera(settings, bench)
    elif settings.camera:
        try:
            make_camera = pkgutil.resolve_name(settings.camera)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(
                f"Cannot load the camera {settings.camera!r}: {error}. Install its package."
            ) from None
        camera = make_camera(settings)
    else:
        camera = BusCamera(bench)
    return LinescanInstrument(camera, settings, bench)


class LinescanInstrument:
    def __init__(self, camera: Camera, settings: Linescan, bench: Bench) -> None:
        self._camera, self._settings, self._alarms = camera, settings, Alarms(bench.alarm)
        self._lanes, self._record = settings.lanes or [bench.lane.name], bench.record
        self._load()
        self._next_frame: int | None = None
        self._clock_ns, self._timely = 0, True
        self._checked_s = -np.inf
        self._expired = False

    def open(self) -> Axis:
        self._camera.open()
        return self._axis

    def read(self) -> list[Reading]:
        capture = self._camera.read()
        self._alarms.expire()
        readings = []
        if not self._settings.cube and time.monotonic() > self._checked_s + CHECK_REFERENCES_S:
            readings += self._check_references()
        if capture is not None:
            readings += self._follow(capture)
        return readings

    def close(self) -> None:
        self._camera.close()

    def _load(self) -> None:
        """Read the references, and lay the lanes over the picture."""
        settings = self._settings
        path = settings.cube or settings.white
        assert path, "the settings demand one of them"
        scan = open_scan(path, settings.dark, settings.white)
        if settings.cube:
            masks = masks_for(scan, settings.belt or "auto")
        else:
            masks = Masks(scan.correction, scan.quantity)
            if settings.belt:
                masks.measure_belt(open_matching(settings.belt, scan.cube).values)
        n_samples = scan.frames.shape[1]
        equal = np.linspace(0, n_samples, len(self._lanes) + 1).round().astype(int).tolist()
        self._edges: list[int] = settings.edges or equal
        if self._edges[-1] > n_samples:
            raise InputError(f"{path} is {n_samples} columns wide; keep the `edges` within that.")
        self._axis = Axis(positions=scan.axis.tolist(), unit=scan.unit, quantity=scan.quantity)
        self._references: list[Path] = [c.data_path for c in (scan.dark, scan.white) if c]
        self._saved_s = [reference.stat().st_mtime for reference in self._references]
        watched = self._edges[0], self._edges[-1]
        self._stream = Stream(masks, settings.min_pixels, settings.max_lines, watched)
        hashes = (f" {p.name} has hash {codec.digest(p.read_bytes())}." for p in self._references)
        self._record("reference", f"Camera: {scan.describe()}.{''.join(hashes)}")

    def _check_references(self) -> list[Reading]:
        """Take up references that were saved anew, and stop grading under ones that are too old."""
        self._checked_s, readings, problem = time.monotonic(), [], None
        saved_s = None
        with suppress(OSError):
            saved_s = [reference.stat().st_mtime for reference in self._references]
        if saved_s != self._saved_s:
            readings = self._emit(self._stream.interrupt())
            try:
                self._load()
            except (InputError, OSError) as error:
                problem = str(error)
        age_h = (time.time() - min(self._saved_s)) / 3600
        self._expired = problem is not None or age_h > self._settings.reference_hours
        if problem is None and age_h > 0.9 * self._settings.reference_hours:
            names = " and ".join(map(str, self._references))
            problem = f"The references are {age_h:.1f} hours old; record {names} again."
        self._alarms.set("camera_references", problem)
        return readings

    def _follow(self, capture: Capture) -> list[Reading]:
        stream, frames = self._stream, capture.frames
        if frames.shape[1:] != (shape := stream.masks.correction.gain.shape):
            raise InputError(
                f"The frames have shape {frames.shape[1:]}, but the references {shape}, as samples "
                "and bands. Record the references with the camera's present settings."
            )
        readings = []
        if self._next_frame not in (None, capture.first_frame):
            self._alarms.flash(
                "lost_frames", "Frames were lost, so objects may have passed unseen."
            )
            readings += self._emit(stream.interrupt())
        self._next_frame = capture.first_frame + len(frames)
        self._clock_ns, self._timely = capture.clock_ns, capture.timely
        readings += self._emit(stream.feed(frames))
        if capture.last:
            readings += self._emit(stream.interrupt())
        return readings

    def _emit(self, objects: list[Passed]) -> list[Reading]:
        return [reading for passed in objects for reading in self._readings(passed)]

    def _readings(self, passed: Passed) -> Iterator[Reading]:
        """One reading, or one that fails safe in each lane that the object straddles."""
        outline, settings = passed.outline, self._settings
        by_column = outline.mask.sum(axis=0)
        lanes = np.searchsorted(self._edges, outline.left + np.arange(len(by_column)), "right") - 1
        areas = np.bincount(lanes, by_column)
        taken = np.flatnonzero(areas >= min(STRADDLING * areas.sum(), areas.max() / 2))

        status: Status = "ok"
        has_spectrum = bool(np.isfinite(passed.spectrum).all())
        too_large = settings.max_pixels is not None and areas.sum() > settings.max_pixels
        if self._expired:
            status = "no_reference"
        elif passed.glare_share > MAX_GLARE:
            status = "saturated"
        elif len(taken) > 1 or too_large or not (passed.whole and has_spectrum):
            status = "invalid"
        elif not self._timely:
            status = "unsynced"

        if outline.mask.shape[0] > settings.max_lines:
            text = "An object has no end. If that is the belt or a rail, set `belt` or `edges`."
            self._alarms.flash("endless_object", text)

        # An item's time is that of its trailing edge.
        frames_ago, rate = self._stream.n_lines - outline.lines.stop, settings.frames_per_s
        for lane in taken:
            yield Reading(
                self._clock_ns - (round(frames_ago / rate * 1e9) if rate else 0),
                passed.spectrum if has_spectrum else None,
                self._axis,
                status,
                position=round(outline.centre[1], 1),
                lane=self._lanes[lane],
            )
