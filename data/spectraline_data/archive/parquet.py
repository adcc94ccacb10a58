"""Write one Parquet file."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from spectraline_data.archive.layout import durable
from spectraline_data.archive.tables import SCHEMAS, TEXT

ROW_GROUP_BYTES = 4 << 20
"""Finding one spectrum costs reading this much."""
_INDEXED = ["stream", "sequence", "time", "lot", "sample_id"]
_UNIQUE = ("sample_id", "data", "manifest")


def write(path: Path, table: str, rows: Iterable[pa.Table], *, hurried: bool = False) -> None:
    """Write the file whole and durably, or not at all.

    In a hurry spectra are not compressed, which saves two thirds of the work.
    """
    schema, plain = SCHEMAS[table], hurried and table == "spectra"
    with (
        durable(path) as partial,
        pa.OSFile(str(partial), "wb") as file,
        pq.ParquetWriter(
            file,
            schema,
            # Decisions are small and often scanned, and Snappy unpacks in half the time.
            compression="none" if plain else "snappy" if table == "items" else "zstd",
            use_dictionary=[f.name for f in schema if f.type == TEXT and f.name not in _UNIQUE],
            write_statistics=_INDEXED,
            # The exponents of neighbouring bands agree, and compress once they lie side by side.
            column_encoding={"intensities.list.element": "PLAIN" if plain else "BYTE_STREAM_SPLIT"},
            data_page_version="1.0",
            write_page_checksum=not plain,
            store_schema=False,
        ) as writer,
    ):
        for group in _row_groups(rows):
            writer.write_table(group)


def uncache(path: Path) -> None:
    """Free a written file's memory for the next one, which then pushes out nothing of use."""
    if sys.platform == "linux":
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _row_groups(rows: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for piece in rows:
        waiting.append(piece)
        size += piece.get_total_buffer_size()
        if size >= ROW_GROUP_BYTES:
            yield pa.concat_tables(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def read(path: Path, table: str) -> Iterator[pa.Table]:
    """A file's row groups."""
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, use_threads=False).cast(SCHEMAS[table])
