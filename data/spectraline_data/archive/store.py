"""The writing side of one line's part of an archive."""

import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, groupby
from pathlib import Path

from spectraline_data.archive import layout, parquet
from spectraline_data.archive.layout import Part
from spectraline_data.archive.rows import Load, Rows, tabulate
from spectraline_data.archive.tables import SCHEMAS
from spectraline_schemas.errors import InputError

SEAL_AFTER_S = 8 * 60
SEAL_AT_BYTES = 64 << 20
DIRECT_BYTES = 12 << 20
"""This much is worth a sealed file of its own, and is never rewritten."""
FULL_BYTES = 32 << 20
"""A load that grows to this size came so fast that compressing it would slow the line."""
MAX_RECENT = 100
"""Files of one table and line. Each slows every query a little."""
GRACE_S = 30
"""A recent file outlives its sealing by this long, for the queries that have already listed it."""
LAST_WRITTEN = ("spectra", "items")


@dataclass
class _Run:
    """One table's recent files from one spool."""

    began_s: float
    parts: list[Part] = field(default_factory=list)
    size: int = 0


class Store:
    """Turns loads into files, so that a crash at any moment loses and repeats nothing.

    A load becomes one file in each of several tables. An instrument's spectra or a sorter's items
    are written last, so their names say up to where a spool is stored. The other tables may be
    further on, and skip what they have when it comes again.
    """

    def __init__(self, root: Path, line: str) -> None:
        layout.create(root)
        self.root, self.line = root, line
        self._ends = defaultdict[str, dict[str, int]](dict)
        self._runs: dict[tuple[str, str], _Run] = {}
        self._merged = deque[tuple[float, Part]]()
        for table in SCHEMAS:
            if table != "lab":
                self._recover(table)

    def positions(self) -> dict[str, int]:
        """For each spool, a number below which every record is stored."""
        return {
            spool: max(ends.get(table, 0) for table in LAST_WRITTEN)
            for spool, ends in self._ends.items()
        }

    def highest(self) -> dict[str, int]:
        """For each spool, the number from which no table has a record."""
        return {spool: max(ends.values(), default=0) for spool, ends in self._ends.items()}

    def write(self, load: Load) -> None:
        """Store a load durably. After an error it can be given again."""
        self._check_presence()
        ends = self._ends[load.spool]
        tables = tabulate(load, ends)
        for table in filter(tables.__contains__, SCHEMAS):
            first = max(load.first, ends.get(table, 0))
            part = Part("recent", table, self.line, load.day, load.spool, first, load.end)
            self._add(part, tables[table], hurried=load.size >= FULL_BYTES)
            ends[table] = load.end
        if "items" in tables:
            load.items = sum(map(len, tables["items"].pieces))

    def tidy(self) -> None:
        """Seal what is due, and remove the recent files that were sealed a while ago."""
        self._check_presence()
        now_s = time.monotonic()
        counts = defaultdict[str, int](int)
        for (table, spool), run in sorted(self._runs.items(), key=lambda r: len(r[1].parts)):
            counts[table] += len(run.parts)
            old = now_s - run.began_s >= SEAL_AFTER_S
            if old or run.size >= SEAL_AT_BYTES or counts[table] > MAX_RECENT:
                self._seal(table, spool)
        self.remove_merged(GRACE_S)

    def close(self) -> None:
        """Seal everything."""
        self._check_presence()
        for table, spool in list(self._runs):
            self._seal(table, spool)
        self.remove_merged()

    def remove_merged(self, after_s: float = 0) -> None:
        while self._merged and self._merged[0][0] + after_s <= time.monotonic():
            path = self.root / self._merged.popleft()[1].key
            path.unlink(missing_ok=True)
            with suppress(OSError):  # The day has other files.
                path.parent.rmdir()

    def _check_presence(self) -> None:
        """Going on in an empty folder would give rows without their axes, references and models."""
        if not (self.root / layout.MARKER).exists():
            raise InputError(
                f"The archive {self.root} has gone, and records wait in the spools. "
                "Put it back, or restart the line to begin a new one."
            )

    def _add(self, part: Part, rows: Rows, *, hurried: bool) -> None:
        if rows.payload_bytes >= DIRECT_BYTES:
            self._seal(part.table, part.spool)
            path = self.root / part._replace(stage="sealed").key
            parquet.write(path, part.table, rows.pieces, hurried=hurried)
            if part.table == "spectra":
                with suppress(OSError):  # The rows are stored, and must not be given again.
                    parquet.uncache(path)
        else:
            parquet.write(self.root / part.key, part.table, rows.pieces, hurried=True)
            run = self._runs.setdefault((part.table, part.spool), _Run(time.monotonic()))
            run.parts.append(part)
            run.size += (self.root / part.key).stat().st_size

    def _seal(self, table: str, spool: str) -> None:
        if not (run := self._runs.get((table, spool))):
            return
        for same_day in [list(parts) for _, parts in groupby(run.parts, lambda part: part.day)]:
            sealed = same_day[0]._replace(stage="sealed", end=same_day[-1].end)
            rows = chain.from_iterable(parquet.read(self.root / p.key, table) for p in same_day)
            parquet.write(self.root / sealed.key, table, rows)
            self._merged.extend((time.monotonic(), part) for part in same_day)
            del run.parts[: len(same_day)]
        del self._runs[table, spool]

    def _recover(self, table: str) -> None:
        for partial in self.root.glob(f"*/{table}/line={self.line}/*/.*.partial"):
            partial.unlink()
        current = layout.current_parts(self.root, table, self.line)
        for part in sorted(current, key=lambda part: part.end):
            self._ends[part.spool][table] = part.end
            if part.stage == "recent":
                overdue = _Run(time.monotonic() - SEAL_AFTER_S)
                self._runs.setdefault((table, part.spool), overdue).parts.append(part)
        merged = set(layout.parts(self.root, "recent", table, self.line)) - set(current)
        self._merged.extend((time.monotonic(), part) for part in merged)
