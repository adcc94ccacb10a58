"""Archived spectra as arrays, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spectraline_data.archive.reader import Archive, condition
from spectraline_schemas.spectra import AxisUnit, Floats, Quantity

BLOCK_VALUES = 1 << 21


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
    """The spectra of a `chosen` source, with some of their columns."""
    query = f"SELECT {columns}, axis, reference, intensities {source}"
    with archive.snapshot():
        archive.refresh(query)  # First, so that the axes and references listed next cover it.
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

        widest = max((len(row["positions"]) for row in axes.values()), default=1)
        for batch in archive.batches(query, rows=min(BLOCK_VALUES // widest, 1 << 14)):
            pairs = pa.table(batch.select(["axis", "reference"]))
            settings = pairs.group_by(pairs.column_names, use_threads=False).aggregate([])
            for pair in settings.to_pylist():
                if pair["axis"] not in axes:
                    continue  # Its record was damaged, and is in `set_aside`.
                measured = setting(**pair)
                same = pc.equal(batch["reference"].fill_null(""), pair["reference"] or "")
                same = pc.and_(same, pc.equal(batch["axis"], pair["axis"]))
                widths = pc.list_value_length(batch["intensities"])
                same = pc.and_(same, pc.equal(widths, len(measured.axis)))
                if rows := batch if same.false_count == 0 else batch.filter(same):
                    values = rows["intensities"].flatten().to_numpy().reshape(len(rows), -1)
                    items = rows.drop_columns(["axis", "reference", "intensities"])
                    yield Block(items, measured, values)
