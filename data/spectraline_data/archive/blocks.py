"""Archived spectra as arrays, a block at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spectraline_data.archive.layout import Part
from spectraline_data.archive.reader import Archive, condition, explained
from spectraline_schemas.spectra import AxisUnit, Floats, Quantity


@dataclass(frozen=True, eq=False)
class Setting:
    """The axis and the references with which spectra were measured."""

    axis: Floats
    unit: AxisUnit
    quantity: Quantity | None
    dark: Floats | None
    white: Floats | None


@dataclass(frozen=True, eq=False)
class Block:
    items: pa.RecordBatch
    setting: Setting
    values: NDArray[np.float32]


def chosen(where: str | None) -> str:
    """The FROM clause of the spectra whose items meet a user's condition."""
    return f"""FROM (
        SELECT s.*, i.* EXCLUDE (line, lane, stream, sequence, time, sample_id, lot, file_day)
        FROM stored_spectra s LEFT JOIN items i ON i.stream = s.stream AND i.sequence = s.sequence
    ) items WHERE {condition(where)}"""


def blocks(archive: Archive, columns: str, source: str) -> Iterator[Block]:
    """The spectra of a `chosen` source, and columns that include `stream` and `sequence`.

    DuckDB only picks the items. Arrow reads their values, in a third of the time, and no join
    has to hold them in memory.
    """
    archive.table(f"""
        CREATE OR REPLACE TEMP TABLE picked AS
        SELECT {columns}, axis, reference, file_day {source} ORDER BY stream, sequence""")
    days = {str(row["file_day"]) for row in archive.rows("SELECT DISTINCT file_day FROM picked")}
    axes = {row["axis"]: row for row in archive.rows("FROM axes")}
    references = archive.table("SELECT reference, dark, white FROM references")

    @cache
    def setting(axis: str, reference: str | None) -> Setting:
        found = references.filter(pc.field("reference") == (reference or "")).to_pylist()
        dark, white = (
            np.array(found[0][name]) if found and found[0][name] else None
            for name in ("dark", "white")
        )
        row = axes[axis]
        return Setting(np.array(row["positions"]), row["unit"], row["quantity"], dark, white)

    parts = [part for part in archive.parts("spectra") if part.day in days]
    with ThreadPoolExecutor(1) as reader:  # It reads the next file while this one is used.
        for batch in chain.from_iterable(reader.map(partial(_read, archive), parts, buffersize=1)):
            pairs = pa.table(batch.select(["axis", "reference"]))
            settings = pairs.group_by(pairs.column_names, use_threads=False).aggregate([])
            for pair in settings.to_pylist():
                if pair["axis"] in axes:  # Otherwise its record was damaged, and is in `set_aside`.
                    yield from _block(batch, pair, setting(**pair))


def _read(archive: Archive, part: Part) -> list[pa.RecordBatch]:
    """The picked items that a file holds, with their values."""
    with explained(), archive.open(part) as file:
        keys = file.read(["stream", "sequence"], use_threads=False)
        archive.connection.register("held", keys.append_column("row", pa.arange(0, len(keys))))
        found = archive.connection.sql("""
            SELECT picked.* EXCLUDE (file_day), row
            FROM picked JOIN held USING (stream, sequence) ORDER BY row""").to_arrow_table()
        rows, items = found["row"].to_numpy(), found.drop_columns("row").combine_chunks()
        batches, first = [], 0
        for group in range(file.num_row_groups):
            size = file.metadata.row_group(group).num_rows
            start, end = np.searchsorted(rows, [first, first + size])
            if end > start:
                [values] = file.read_row_group(group, ["intensities"], use_threads=False).columns
                wanted = values if end - start == size else values.take(rows[start:end] - first)
                batches += items[start:end].append_column("intensities", wanted).to_batches()
            first += size
    return batches


def _block(batch: pa.RecordBatch, pair: dict[str, str], setting: Setting) -> Iterator[Block]:
    """The rows that have this axis and reference, if any are whole."""
    same = pc.equal(batch["reference"].fill_null(""), pair["reference"] or "")
    same = pc.and_(same, pc.equal(batch["axis"], pair["axis"]))
    same = pc.and_(same, pc.equal(pc.list_value_length(batch["intensities"]), len(setting.axis)))
    if rows := batch if same.false_count == 0 else batch.filter(same):
        values = rows["intensities"].flatten().to_numpy().reshape(len(rows), -1)
        yield Block(rows.drop_columns(["axis", "reference", "intensities"]), setting, values)
