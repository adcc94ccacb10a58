"""The thread that looks after sealed files: uploads, retention and the room left for them."""

import math
import shutil
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from spectraline_data.archive import layout, retention
from spectraline_data.archive.layout import Part
from spectraline_data.archive.tables import SCHEMAS
from spectraline_nodes.bus import Bus
from spectraline_schemas.errors import InputError
from spectraline_schemas.line.archive import S3

if TYPE_CHECKING:
    from spectraline_data.archive.bucket import Bucket

ROUND_S = 3
EXPIRE_EVERY_S = 3600
LAST_UPLOAD_S = 15
LOW_SHARE, LOW_BYTES = 0.05, 10 << 30


class Keeper:
    """Nothing here can hold up the writer: an outage of the bucket only leaves files waiting."""

    def __init__(self, bus: Bus, note: Callable[[str, str], object]) -> None:
        self._bus, self._line, self._note = bus, bus.line, note
        self._bucket: Bucket | None = None
        self._uploaded: set[Part] = set()
        self._expired_s, self._give_up_s = -math.inf, math.inf
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Upload what the last sealing made, for a while. The next start does the rest."""
        self._give_up_s = time.monotonic() + LAST_UPLOAD_S
        self._stopping.set()
        while self._thread.is_alive() and time.monotonic() < self._give_up_s + LAST_UPLOAD_S:
            self._bus.run_until(lambda: False, 0.02)

    def _work(self) -> None:
        while True:
            last, began_s = self._stopping.is_set(), time.thread_time()
            self._attempt("disk", self._check_room)
            if self._line.s3:
                self._attempt("s3", partial(self._upload, self._line.s3))
            if last:
                return
            if time.monotonic() - self._expired_s >= EXPIRE_EVERY_S:
                self._attempt("retention", self._expire)
            # A large archive takes long to list, and is listed less often.
            self._stopping.wait(min(60, max(ROUND_S, 20 * (time.thread_time() - began_s))))

    def _attempt(self, alarm: str, task: Callable[[], object]) -> None:
        problem = None
        try:
            task()
        except InputError as error:
            problem = str(error)
        except Exception as error:
            problem = f"{type(error).__name__}: {error!s:.300}. Check {self._line.archive}."
        self._bus.call(partial(self._bus.health.alarm, alarm, problem))

    def _check_room(self) -> None:
        if not self._line.archive.exists():
            return  # The writer says so.
        disk = shutil.disk_usage(self._line.archive)
        if disk.free < min(LOW_SHARE * disk.total, LOW_BYTES):
            raise InputError(
                f"The disk of {self._line.archive} has {disk.free >> 20:,} MB left. "
                "Free some space, or set keep_spectra_days."
            )

    def _upload(self, settings: S3) -> None:
        root, line = self._line.archive, self._line.line
        bucket = self._bucket or self._connect(settings)
        self._bucket = None  # After a failure, ask the bucket again what it has.
        # Axes, references and models go before the rows that name them.
        for table in SCHEMAS:
            for part in layout.parts(root, "sealed", table, line):
                if part not in self._uploaded and not self._out_of_time():
                    bucket.upload(root, part.key)
                    self._uploaded.add(part)
        self._bucket = bucket

    def _connect(self, settings: S3) -> Bucket:
        from spectraline_data.archive.bucket import Bucket  # It takes 30 MB, and few lines need it.

        bucket, root = Bucket(settings), self._line.archive
        if (marker := bucket.marker()) is None:
            bucket.upload(root, layout.MARKER)
        else:
            layout.check_format(marker, settings.url)
        self._uploaded = {
            part
            for table in SCHEMAS
            for part, size in bucket.sizes(table, self._line.line).items()
            # Retention can have thinned the local file; a shorter copy was cut off.
            if (root / part.key).exists() and size >= (root / part.key).stat().st_size
        }
        return bucket

    def _out_of_time(self) -> bool:
        return time.monotonic() >= self._give_up_s

    def _may_go(self, part: Part) -> bool:
        return not self._line.s3 or part in self._uploaded

    def _expire(self) -> None:
        line, items = self._line, self._line.keep_items_days
        limits = {"spectra": line.keep_spectra_days or items, "extras": items, "items": items}
        for table, days in limits.items():
            if days and (n := retention.expire(line.archive, line.line, table, days, self._may_go)):
                text = f"Removed {n:,} {table} that were over {days} days old."
                self._bus.call(partial(self._note, "retention", text))
        if self._bucket or not line.s3:
            self._expired_s = time.monotonic()
