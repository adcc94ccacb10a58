"""Takes the files that a vendor's program saves in a folder.

It polls, since change notices do not cross network shares.
"""

import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from spectraline_data.formats import read
from spectraline_data.formats.envi import header_beside
from spectraline_data.formats.sources import is_data_name, is_hidden
from spectraline_nodes.hardware.alarms import Alarms
from spectraline_nodes.instrument.arrivals import tolerance_s
from spectraline_nodes.instrument.driver import Bench, Reading
from spectraline_nodes.instrument.ledger import Entry, Ledger
from spectraline_nodes.instrument.unfinished import ends_a_line, is_being_written
from spectraline_schemas import codec
from spectraline_schemas.errors import InputError
from spectraline_schemas.fields import sendable
from spectraline_schemas.limits import MAX_BATCH
from spectraline_schemas.line.folder import Folder
from spectraline_schemas.messages.context import Axis
from spectraline_schemas.messages.items import Status
from spectraline_schemas.spectra import Spectra

POLL_S = 0.025
TURN_S = 0.1
"""For reading files, before the folder is looked at again."""
USUAL_GAP_S = TURN_S + 2 * POLL_S
"""Between two looks."""


@dataclass
class Sighting:
    """A file that is new or has changed, and is not yet taken."""

    appeared_ns: int
    status: Status
    version: tuple[int, int] = (-1, -1)
    """Its size and time of change."""
    changed_s: float = 0
    quiet_s: float = 0
    """How long it must stay unchanged before it is next read."""


class Watcher:
    def __init__(self, settings: Folder, bench: Bench) -> None:
        deadline_ms = bench.lane.sorter.deadline_ms
        if settings.settle_ms >= deadline_ms:
            raise InputError(
                f"A file must settle for {settings.settle_ms:g} ms, but the sorter must decide "
                f"within {deadline_ms:g} ms. Raise travel_ms, or lower settle_ms."
            )
        self._settings, self._bench, self._alarms = settings, bench, Alarms(bench.alarm)
        self._first_quiet_s = min(settings.patience_s, deadline_ms / 2000)
        self._longest_gap_s = USUAL_GAP_S + tolerance_s(bench.lane)
        self._own_folders = {bench.line.archive.resolve(), bench.line.state.resolve()}
        self._ledger = Ledger(bench.folder / "taken.sqlite")
        self._taken: dict[str, Entry] = {}
        """Only of the files that are there now; the ledger remembers the rest."""
        self._seen: dict[str, Sighting] = {}
        self._shapes: set[tuple[bytes, bool]] = set()
        self._ready: deque[Reading] = deque()
        self._unspooled: dict[int, tuple[Reading, str, Entry]] = {}
        self._look_s = self._looked_s = 0.0
        self._moves_gates = bench.lane.sorter.kind != "log"

    def open(self) -> None:
        self._look("late")  # Saved while nobody watched: archived, but long past the gate.

    def read(self) -> Sequence[Reading]:
        self._alarms.expire()
        if time.monotonic() >= self._look_s:
            self._look("ok")
        now_s = time.monotonic()  # One time for all, so that no file overtakes an earlier one.
        for name, sighting in list(self._seen.items()):
            if len(self._ready) >= MAX_BATCH or time.monotonic() > now_s + TURN_S:
                break
            if (quiet_s := now_s - sighting.changed_s) >= sighting.quiet_s:
                self._consider(name, sighting, quiet_s)
        if not self._ready:
            self._bench.stopping.wait(POLL_S)
            return []
        return [
            self._ready.popleft() for _ in range(min(self._bench.room(POLL_S), len(self._ready)))
        ]

    def spooled(self, readings: Sequence[Reading]) -> None:
        for reading in readings:
            if last_of_file := self._unspooled.pop(id(reading), None):
                self._ledger.save(*last_of_file[1:])

    def close(self) -> None:
        pass

    def _look(self, status: Status) -> None:
        began_s, now_ns = time.monotonic(), time.monotonic_ns()
        try:
            versions = dict(self._walk(self._settings.path.resolve(), ""))
        except OSError as error:
            raise InputError(
                f"Cannot watch {error.filename}: {error.strerror}. Check `path` in the line file, "
                "and that the share is mounted."
            ) from None
        self._taken = {name: self._taken.get(name) or self._ledger.load(name) for name in versions}
        fresh = {n: v for n, v in versions.items() if self._taken[n][:2] != v}
        self._seen = {name: sighting for name, sighting in self._seen.items() if name in fresh}
        if status == "ok" and (new := fresh.keys() - self._seen.keys()):
            status = self._timing(sum(not header_beside(self._settings.path / n) for n in new))
            if (gap_s := time.monotonic() - self._looked_s) > self._longest_gap_s:
                status = self._doubt(
                    f"The folder went unwatched for {gap_s:.1f} s. If this goes on, move old files "
                    "out of it."
                )
        self._looked_s = began_s
        for name in sorted(fresh, key=lambda name: (fresh[name][1], name)):
            sighting = self._seen.setdefault(name, Sighting(now_ns, status))
            if sighting.version != fresh[name]:
                sighting.version, sighting.changed_s = fresh[name], time.monotonic()
                sighting.quiet_s = self._settings.settle_ms / 1000
        # A large folder gets a third of the time at the most.
        self._look_s = began_s + max(POLL_S, 3 * (time.monotonic() - began_s))

    def _timing(self, items: int) -> Status:
        """Items that appear together cannot all be at the gate together."""
        if items > 1 and self._moves_gates:
            return self._doubt("Several items appeared at once. Save one spectrum at a time.")
        return "ok"

    def _doubt(self, why: str) -> Status:
        self._alarms.flash("untimed", f"Items failed safe, since their time is unknown. {why}")
        return "unsynced"

    def _walk(self, folder: Path, prefix: str) -> Iterator[tuple[str, tuple[int, int]]]:
        """Names are relative, so that files stay taken when their folder is moved."""
        pattern = self._settings.pattern.casefold()
        for entry in list(os.scandir(folder)):
            try:
                if entry.is_dir(follow_symlinks=False):
                    if not (is_hidden(entry.name) or Path(entry.path) in self._own_folders):
                        yield from self._walk(Path(entry.path), f"{prefix}{entry.name}/")
                elif is_data_name(entry.name) and fnmatchcase(entry.name.casefold(), pattern):
                    yield prefix + entry.name, _version(entry.stat())
            except FileNotFoundError, PermissionError:
                continue  # Renamed this moment, or a system's own folder.

    def _consider(self, name: str, sighting: Sighting, quiet_s: float) -> None:
        """Take the file, unless there is a sign that more of it is coming."""
        settings, path = self._settings, self._settings.path / name
        if header_beside(path):  # An ENVI file is taken through its header.
            self._take(name, Entry(*sighting.version), [])
            return
        out_of_patience = quiet_s >= settings.patience_s
        try:
            if settings.wait_for_close and path.is_file() and is_being_written(path):
                if out_of_patience:
                    text = f"{path} is still open for writing. If that is normal, set "
                    self._alarms.flash("open_file", text + "wait_for_close = false.")
                return
            spectra = read(path, quantity=settings.quantity, unit=settings.unit)
            shape = (spectra.axis.tobytes(), ends_a_line(path))
            if _version(path.stat()) != sighting.version:
                return
            if shape not in self._shapes:
                sighting.quiet_s = settings.patience_s if self._shapes else self._first_quiet_s
                if quiet_s < sighting.quiet_s:
                    return
                if any(
                    known.startswith(shape[0]) and known != shape[0] for known, _ in self._shapes
                ):
                    raise InputError(f"{path} ends sooner than the files before it.")
        except Exception as error:
            sighting.quiet_s = settings.patience_s
            if out_of_patience:
                self._alarms.flash("bad_file", f"A file gave no spectrum. {error}")
                lost = Reading(
                    sighting.appeared_ns, status="invalid", sample_id=sendable(path.stem)
                )
                before = self._taken[name]
                self._take(name, Entry(*sighting.version, *before[2:]), [lost])
            return
        self._shapes.add(shape)
        self._take_spectra(name, sighting, spectra)

    def _take_spectra(self, name: str, sighting: Sighting, spectra: Spectra) -> None:
        """A file that has grown gives only its new spectra."""
        axis = Axis(positions=spectra.axis.tolist(), unit=spectra.unit, quantity=spectra.quantity)
        with np.errstate(over="ignore"):
            values = spectra.values.astype(np.float32)
        before = self._taken[name]
        has_grown = codec.digest(values[: before.spectra].tobytes()) == before.digest
        rows = range(before.spectra if has_grown else 0, len(values))
        status = self._timing(len(rows)) if sighting.status == "ok" else sighting.status
        readings = [
            Reading(sighting.appeared_ns, values[row], axis, status, sendable(spectra.ids[row]))
            for row in rows
        ]
        entry = Entry(*sighting.version, len(values), codec.digest(values.tobytes()))
        self._take(name, entry, readings)

    def _take(self, name: str, entry: Entry, readings: list[Reading]) -> None:
        self._taken[name] = entry
        del self._seen[name]
        self._ready += readings
        if readings:
            self._unspooled[id(readings[-1])] = (readings[-1], name, entry)


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


create = Watcher
