"""An append-only log of numbered records, in segment files named by their first number."""

import math
import os
import secrets
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from io import FileIO
from pathlib import Path

from pydantic import Field

from spectraline_nodes.spool import frames
from spectraline_nodes.spool.frames import HEADER_BYTES, Kind, Record
from spectraline_nodes.stored import Stored
from spectraline_schemas.errors import InputError
from spectraline_schemas.files import sync

SEGMENT_BYTES = 8 << 20
IDENTITY = "spool.json"


class SpoolFull(InputError):
    """The record was not written, and nothing was discarded."""


class _Identity(Stored):
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    start: int = 0
    """Records below this number are never sent again."""


@dataclass
class _Segment:
    path: Path
    first: int
    size: int


def _segment_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]" * 20 + ".spool"))


def is_settled(folder: Path) -> bool:
    """Whether a spool's owner stopped with everything archived. It changes nothing."""
    start = _Identity.load(folder / IDENTITY).start
    return all(
        int(path.stem) + sum(1 for _ in frames.parse(path.read_bytes())) <= start
        for path in _segment_paths(folder)[-1:]
    )


class Spool:
    """Each segment opens with the owner's checkpoint, so the newest alone restores its state."""

    def __init__(self, folder: Path, limit_bytes: int, checkpoint: Callable[[], bytes]) -> None:
        self._folder, self.limit_bytes, self._checkpoint = folder, limit_bytes, checkpoint
        self._identity_path, paths = folder / IDENTITY, _segment_paths(folder)
        self._identity = _Identity.load(self._identity_path)
        if not self._identity_path.exists():
            if paths:  # Under a new id, what is already archived would be archived again.
                raise InputError(
                    f"{self._identity_path} is missing. Restore it, or move {folder} away."
                )
            self._identity.saved(self._identity_path)
        self._segments = [_Segment(path, int(path.stem), path.stat().st_size) for path in paths]
        self.end = self._identity.start
        """The number of the next record."""
        self.recovered = self._recover()
        """The newest checkpoint and the records after it."""
        self.size = sum(segment.size for segment in self._segments)
        self.synced = self.oldest
        """Records below this number are on the disk."""
        self._file: FileIO | None = None
        self._unsynced = deque(segment.path for segment in self._segments)
        self._obsolete: deque[Path] = deque()
        self._cursor = (-1, 0)
        self._unsyncable: str | None = None

    @property
    def id(self) -> str:
        return self._identity.id

    @property
    def oldest(self) -> int:
        return max(self._segments[0].first if self._segments else self.end, self._identity.start)

    def append(self, kind: Kind, payload: bytes, *, past_limit: bool = False) -> None:
        """When this returns, the record outlives the process. `sync` makes it outlive the power."""
        if (self.size >= self.limit_bytes or self._unsyncable) and not past_limit:
            raise SpoolFull(self._unsyncable or f"The spool {self._folder} has reached its limit")
        try:
            full = min(SEGMENT_BYTES, self.limit_bytes // 8)
            if self._file is None or self._segments[-1].size >= full:
                self._begin_segment()
            assert self._file
            self._count(self._write(self._file, Record(kind, time.time_ns(), payload)))
        except OSError as error:
            raise SpoolFull(f"Cannot write the spool {self._folder}: {error.strerror}") from None

    def read(self, first: int, most_bytes: int, below: float = math.inf) -> tuple[bytes, int]:
        """At least one synced record from `first` on, and the number that follows them."""
        index = bisect_right(self._segments, first, key=lambda segment: segment.first) - 1
        segment, later = self._segments[index], self._segments[index + 1 : index + 2]
        limit = int(min(later[0].first if later else self.end, self.synced, below))
        resumes = self._cursor[0] == first != segment.first
        number, offset = self._cursor if resumes else (segment.first, 0)
        start = offset
        with segment.path.open("rb", buffering=0) as file:
            while number < limit and (number <= first or offset - start < most_bytes):
                file.seek(offset)
                if len(head := file.read(HEADER_BYTES)) < HEADER_BYTES:
                    number = limit  # The segment is damaged, and holds nothing further.
                    break
                offset, number = min(offset + frames.frame_bytes(head), segment.size), number + 1
                if number <= first:
                    start = offset
            self._cursor = (number, offset)
            file.seek(start)
            return file.read(offset - start), number

    def forget(self, stored: int) -> None:
        """Let go of segments that are wholly stored, once the next one's checkpoint is too."""
        while len(self._segments) > 1 and self._segments[1].first < stored:
            segment = self._segments.pop(0)
            self.size -= segment.size
            self._obsolete.append(segment.path)

    def renumber(self, start: int) -> None:
        """Take a new id for the records from `start` on."""
        self._identity = _Identity(start=start).saved(self._identity_path)

    def settle(self) -> None:
        """All is stored, so an archive that replaces the present one must not get it again."""
        self._identity = self._identity.saved(self._identity_path, start=self.end)

    def sync(self) -> None:
        """The slow disk work. One other thread may do it while records are appended."""
        try:
            self._sync()
        except OSError as error:
            self._unsyncable = f"Cannot sync the spool {self._folder}: {error.strerror}"
            raise SpoolFull(self._unsyncable) from None
        self._unsyncable = None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _sync(self) -> None:
        while self._obsolete:
            path = self._obsolete.popleft()
            if path == self._unsynced[0]:  # It was stored before this start.
                self._unsynced.popleft()
            path.unlink(missing_ok=True)
        end = self.end
        if end == self.synced:
            return
        paths = list(self._unsynced)
        for path in paths:
            sync(path)
        if len(paths) > 1 or self.synced == self.oldest:
            sync(self._folder)
        for _ in paths[1:]:
            self._unsynced.popleft()
        self.synced = end

    def _begin_segment(self) -> None:
        path = self._folder / f"{self.end:020}.spool"
        file = FileIO(path, "w")
        try:
            size = self._write(file, Record(Kind.PRIVATE, time.time_ns(), self._checkpoint()))
        except OSError:
            file.close()
            path.unlink()
            raise
        self.close()
        self._file = file
        self._segments.append(_Segment(path, self.end, 0))
        self._unsynced.append(path)
        self._count(size)

    def _count(self, size: int) -> None:
        self._segments[-1].size += size
        self.size += size
        self.end += 1

    @staticmethod
    def _write(file: FileIO, record: Record) -> int:
        frame = memoryview(frames.header(record) + record.payload)
        written = 0
        try:
            while written < len(frame):
                written += file.write(frame[written:])
        except OSError:
            file.truncate(file.seek(-written, os.SEEK_CUR))
            raise
        return written

    def _recover(self) -> list[Record]:
        """Cut off what a crash left half written."""
        while self._segments:
            segment = self._segments[-1]
            parsed = list(frames.parse(segment.path.read_bytes()))
            while parsed and isinstance(torn := parsed[-1], bytes):
                segment.size -= len(torn)
                parsed.pop()
            if parsed:
                os.truncate(segment.path, segment.size)
                self.end = segment.first + len(parsed)
                return [record for record in parsed if isinstance(record, Record)]
            self.end = segment.first
            self._segments.pop().path.unlink()
        return []
