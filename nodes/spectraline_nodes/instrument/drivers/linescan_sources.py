"""Where a line-scan camera's frames come from."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from spectraline_data.formats.envi import Cube, open_cube
from spectraline_data.imaging.correction import Frames
from spectraline_data.imaging.scan import is_reference, open_matching
from spectraline_nodes.hardware.alarms import Alarms
from spectraline_nodes.instrument.arrivals import take, tolerance_s
from spectraline_nodes.instrument.driver import Bench
from spectraline_schemas import topics
from spectraline_schemas.errors import InputError
from spectraline_schemas.line.camera import Linescan

MAX_FRAMES = 64
"""Taken from a file at once."""
WAIT_S = 0.25
POLL_S = 0.02
PATIENCE_S = 2
"""How long a file may stay incomplete while later ones wait behind it."""


class Capture(NamedTuple):
    """Consecutive frames."""

    frames: Frames
    """Counts of shape (frames, samples, bands), bands ascending. They must not change later."""
    first_frame: int
    """The camera's own count. A jump shows that frames were lost."""
    clock_ns: int
    """`time.monotonic_ns()` when the last of them was taken."""
    last: bool = False
    """No frames follow on from these."""
    timely: bool = True
    """False if they may be older than `clock_ns` says."""


class Camera(Protocol):
    def open(self) -> None: ...

    def read(self) -> Capture | None:
        """The frames that are ready, or None after a second at the most."""

    def close(self) -> None: ...


class CubeCamera:
    """Plays a cube at the camera's rate or, without one, as fast as the line takes it."""

    def __init__(self, path: Path, settings: Linescan, bench: Bench) -> None:
        self._path, self._settings, self._bench = path, settings, bench
        self._played = 0

    def open(self) -> None:
        self._frames = open_cube(self._path).values
        self._start_ns: int | None = None

    def read(self) -> Capture | None:
        rate, first, n_lines = self._settings.frames_per_s, self._played, len(self._frames)
        if first >= n_lines and not self._settings.repeat:
            self._bench.stopping.wait(WAIT_S)
            return None
        if (rate is None or self._start_ns is None) and not self._bench.room(WAIT_S):
            return None
        count, clock_ns = min(MAX_FRAMES, n_lines - first % n_lines), time.monotonic_ns()
        if rate:
            self._start_ns = self._start_ns or clock_ns - round(first / rate * 1e9)
            due = int((clock_ns - self._start_ns) / 1e9 * rate) - first
            if due < 1:
                next_s = (first + 1) / rate - (clock_ns - self._start_ns) / 1e9
                self._bench.stopping.wait(min(next_s, WAIT_S))
                return None
            count = min(count, due)
            clock_ns = self._start_ns + round((first + count) / rate * 1e9)
        self._played += count
        frames = self._frames[first % n_lines :][:count]
        return Capture(frames, first, clock_ns, last=self._played % n_lines == 0)

    def close(self) -> None:
        pass


class _Saved(NamedTuple):
    time_ns: int
    path: Path


class FolderCamera:
    """Joins the cubes that appear in a folder, oldest first. It moves and deletes nothing.

    What is there at the start has long left the belt, and is passed over.
    """

    def __init__(self, settings: Linescan, bench: Bench) -> None:
        assert settings.folder and settings.white and settings.frames_per_s, "settings check this"
        self._folder, self._white = settings.folder, settings.white
        self._rate = settings.frames_per_s
        self._references = settings.dark, settings.white, settings.belt
        self._stopping, self._alarms = bench.stopping, Alarms(bench.alarm)
        self._tolerance_s = tolerance_s(bench.lane)
        self._seen: set[_Saved] | None = None
        self._noticed_s: dict[_Saved, float] = {}
        self._unfinished_s: dict[_Saved, float] = {}
        """When each of those was last known to be absent or incomplete."""
        self._looked_s = time.monotonic()
        self._captures: Iterator[Capture] = iter(())
        self._count = 0

    def open(self) -> None:
        if not self._folder.is_dir():
            raise InputError(f"There is no folder {self._folder}; create it, or correct `folder`.")
        if self._seen is None:
            self._seen = self._headers()

    def read(self) -> Capture | None:
        if capture := next(self._captures, None):
            return capture
        self._alarms.expire()
        now_s, present = time.monotonic(), self._headers()
        seen = self._seen = (self._seen or set()) & present
        self._noticed_s = {saved: self._noticed_s.get(saved, now_s) for saved in present - seen}
        self._unfinished_s = {s: self._unfinished_s.get(s, self._looked_s) for s in present - seen}
        self._looked_s = now_s
        if oldest := min(self._noticed_s, default=None):
            try:
                cube = open_matching(oldest.path, open_cube(self._white))
            except (InputError, OSError) as error:  # Most likely it is still being written.
                self._unfinished_s[oldest] = now_s
                if now_s - self._noticed_s[oldest] > PATIENCE_S:
                    self._alarms.flash("bad_file", str(error))
                    if len(self._noticed_s) > 1:
                        seen.add(oldest)
                        self._count += 1
            else:
                age_ns = time.time_ns() - cube.data_path.stat().st_mtime_ns
                if abs(age_ns) > POLL_S * 1e9:
                    seen.add(oldest)
                    timely = self._can_be_true(age_ns / 1e9, oldest)
                    self._captures = self._play(cube, time.monotonic_ns() - max(age_ns, 0), timely)
                    return next(self._captures)
        self._stopping.wait(POLL_S)
        return None

    def close(self) -> None:
        pass

    def _headers(self) -> set[_Saved]:
        found = set()
        for path in self._folder.glob("[!.]*.hdr", case_sensitive=False):
            with suppress(FileNotFoundError):
                if not (is_reference(path) or path in self._references):
                    found.add(_Saved(path.stat().st_mtime_ns, path))
        return found

    def _can_be_true(self, age_s: float, saved: _Saved) -> bool:
        """A file's time may be another machine's. One from the future counts as this moment."""
        most_s = time.monotonic() - self._unfinished_s[saved]
        if (age_s - most_s if age_s > 0 else most_s) <= self._tolerance_s:
            return True
        text = f"The time of {saved.path} cannot be right, so its objects fail safe."
        self._alarms.flash("untimed", f"{text} Set the clock of the machine that saves it.")
        return False

    def _play(self, cube: Cube, end_ns: int, timely: bool) -> Iterator[Capture]:
        for top in range(0, len(cube.values), MAX_FRAMES):
            frames = cube.values[top : top + MAX_FRAMES].copy("K")  # The file may be overwritten.
            remaining = len(cube.values) - top - len(frames)
            self._count += len(frames)
            clock_ns = end_ns - round(remaining / self._rate * 1e9)
            yield Capture(frames, self._count - len(frames), clock_ns, timely=timely)


class BusCamera:
    """Takes the frames that another program publishes on the lane's `frames` topic."""

    def __init__(self, bench: Bench) -> None:
        self._messages = bench.listen(topics.FRAMES)

    def open(self) -> None:
        pass

    def read(self) -> Capture | None:
        for message, clock_ns, timely in take(self._messages, WAIT_S, most=1):
            return Capture(message.values(), message.first_frame, clock_ns, timely=timely)
        return None

    def close(self) -> None:
        pass
