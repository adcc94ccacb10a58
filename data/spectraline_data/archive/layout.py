"""Where files lie: `<stage>/<table>/line=<line>/day=<day>/<spool>-<first>-<end>.parquet`."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Literal, NamedTuple, Self

from spectraline_schemas.errors import InputError
from spectraline_schemas.files import replacing, sync

FORMAT = 1
MARKER = "spectraline-archive.json"
DAY_NS = 86_400 * 10**9

type Stage = Literal["recent", "sealed"]

_KEY = re.compile(
    r"(recent|sealed)/(\w+)/line=([\w-]+)/day=(\d{4}-\d\d-\d\d)/([0-9a-f]{16})-(\d+)-(\d+)\.parquet"
)


class Part(NamedTuple):
    """A file: one table's rows from the records `first` up to, but not including, `end`."""

    stage: Stage
    table: str
    line: str
    day: str
    spool: str
    first: int
    end: int

    @property
    def key(self) -> str:
        """Its path inside the archive."""
        folder = f"{self.stage}/{self.table}/line={self.line}/day={self.day}"
        return f"{folder}/{self.spool}-{self.first:012}-{self.end:012}.parquet"

    @classmethod
    def of(cls, key: str) -> Self | None:
        if not (match := _KEY.fullmatch(key)):
            return None
        stage, table, line, day, spool, first, end = match.groups()
        sealed = stage == "sealed"
        return cls("sealed" if sealed else "recent", table, line, day, spool, int(first), int(end))


def day_of(time_ns: int) -> str:
    return (date(1970, 1, 1) + timedelta(time_ns // DAY_NS)).isoformat()


def parts(root: Path, stage: Stage, table: str, line: str | None = None) -> list[Part]:
    """By line, day, spool and range."""
    top = root / stage / table / (f"line={line}" if line else "")
    found = []
    for folder, _, names in os.walk(top, onerror=_unless_missing):
        prefix = Path(folder).relative_to(root).as_posix()
        found += [part for name in names if (part := Part.of(f"{prefix}/{name}"))]
    return sorted(found)


def _unless_missing(error: OSError) -> None:
    """A folder that cannot be listed must not pass for an empty one."""
    if not isinstance(error, FileNotFoundError):
        raise error


def current_parts(root: Path, table: str, line: str | None = None) -> list[Part]:
    """The files that hold each of a table's rows exactly once."""
    # In this order, a file that is sealed and removed meanwhile is still found in one of the two.
    recent, sealed = parts(root, "recent", table, line), parts(root, "sealed", table, line)
    ranges = defaultdict[tuple[str, str], list[range]](list)
    for part in sealed:
        ranges[part.spool, part.day].append(range(part.first, part.end))
    # Recent files go first: a long query then reads them before they are sealed and removed.
    return [p for p in recent if not any(p.first in r for r in ranges[p.spool, p.day])] + sealed


def is_archive(path: str | os.PathLike[str]) -> bool:
    """Whether this is an archive's folder or its address in a bucket."""
    return in_bucket(path) or Path(path, MARKER).is_file()


def in_bucket(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).startswith("s3:/")


def check_format(marker: bytes, where: object) -> None:
    try:
        version = json.loads(marker)["format"]
    except ValueError, KeyError, TypeError:
        raise InputError(
            f'{MARKER} in {where} is damaged; it should hold {{"format": {FORMAT}}}.'
        ) from None
    if version != FORMAT:
        raise InputError(
            f"The archive {where} has format {version!s:.20}, and this Spectraline knows format "
            f"{FORMAT}; upgrade Spectraline."
        )


def create(root: Path) -> None:
    """Make an archive, or check the one that is there."""
    if not (root / MARKER).exists():
        with durable(root / MARKER) as partial:
            partial.write_text(json.dumps({"format": FORMAT}) + "\n")
    check_format((root / MARKER).read_bytes(), root)


@contextmanager
def durable(path: Path) -> Iterator[Path]:
    """Give a hidden file to write. It becomes `path` whole, and survives a power cut."""
    _make_folder(path.parent)
    with replacing(path) as partial:
        yield partial
        sync(partial)
    sync(path.parent)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)
