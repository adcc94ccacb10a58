"""Removing what is old."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from spectraline_data.archive import layout, parquet
from spectraline_data.archive.layout import Part

_KEY = ["stream", "sequence"]


def expire(root: Path, line: str, table: str, days: int, may_go: Callable[[Part], bool]) -> int:
    """Remove a table's rows from before the last `days` whole days, and say how many.

    Rows of items that have lab values stay, for they are the calibration data.
    """
    sealed = layout.parts(root, "sealed", table, line)
    # The newest days that have data stay as well, so a clock that jumps ahead empties nothing.
    newest = sorted({part.day for part in sealed})[-days - 1 :]
    first_kept = min([layout.day_of(time.time_ns() - days * layout.DAY_NS), *newest])
    old = [part for part in sealed if part.day < first_kept and may_go(part)]
    if not old:
        return 0
    lab = layout.parts(root, "sealed", "lab", line)
    sampled = pa.chunked_array([_keys(_key_columns(root, part)) for part in lab], pa.string())

    def precious(rows: pa.Table) -> pa.Table:
        return rows.filter(pc.is_in(_keys(rows), sampled)) if lab else rows[:0]

    removed = 0
    for part in old:
        path, keys = root / part.key, _key_columns(root, part)
        kept = len(precious(keys))
        if not kept:
            path.unlink()
            with suppress(OSError):  # The day has other files.
                path.parent.rmdir()
        elif kept < len(keys):
            parquet.write(path, table, map(precious, parquet.read(path, table)))
        removed += len(keys) - kept
    return removed


def _key_columns(root: Path, part: Part) -> pa.Table:
    with pq.ParquetFile(root / part.key) as file:
        return file.read(_KEY, use_threads=False)


def _keys(rows: pa.Table) -> pa.Array:
    stream, sequence = (rows[name].combine_chunks().cast(pa.string()) for name in _KEY)
    return pc.binary_join_element_wise(stream, sequence, "")
