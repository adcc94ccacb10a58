"""Join a lab sheet to archived items."""

import secrets
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from spectraline_data.archive import layout, parquet
from spectraline_data.archive.reader import Archive, condition
from spectraline_data.archive.tables import SCHEMAS, TIME
from spectraline_data.formats.cells import Cell, decimal_mark, number, text
from spectraline_data.formats.join import join_lab
from spectraline_data.formats.kinds import refusing
from spectraline_data.formats.lab import LabSheet
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Spectra

type Item = dict[str, Any]

REPLICATES_WITHIN = timedelta(hours=12)
"""Items of one id and lot are scans of one sample, unless they are further apart than this."""
MAX_MATCHES = 1_000_000


@dataclass(frozen=True)
class Imported:
    samples: int
    items: int
    targets: list[str]
    replaced: int
    """Values that differ from those of an earlier import."""
    notes: list[str]


def import_lab(archive: Archive, sheet: LabSheet, where: str | None = None) -> Imported:
    """Store the sheet's values beside the items that have its ids. Nothing old is changed."""
    if not sheet.columns:
        raise InputError(f"{sheet.source} has sample ids and no values; add a column of results.")
    items = _find(archive, sheet, where)
    ids = [item["lab_id"] for item in items]
    named = Spectra(np.zeros(0), np.zeros((len(ids), 0)), ids, source=str(archive.folder))
    joined = join_lab(named, sheet)
    now_ns, lines = time.time_ns(), defaultdict[str, list[Item]](list)
    origin = {"sheet": Path(sheet.source).name, "imported": now_ns // 1000}
    notes = list(joined.metadata["notes"])
    for target in sheet.columns:
        cells = joined.columns[target].tolist()
        values = _numbers(sheet, target, cells)
        for item, cell, value in zip(items, cells, values, strict=True):
            if word := text(cell):
                label = word if isinstance(cell, str) else None
                result = {"target": target, "value": value, "label": label}
                lines[item["line"]].append(item | origin | result)
    if not lines:
        raise InputError(f"{sheet.source} has no values for the archive's items; fill them in.")
    tables = {line: pa.Table.from_pylist(rows, SCHEMAS["lab"]) for line, rows in lines.items()}
    archive.connection.register("fresh", pa.concat_tables(tables.values()))
    [before] = archive.rows("""
        SELECT count(*) FILTER ((lab.value, lab.label) IS DISTINCT FROM (fresh.value, fresh.label))
            AS replaced, coalesce(epoch_us(max(lab.imported)), 0) AS latest_us
        FROM lab JOIN fresh USING (stream, sequence)
        WHERE lower(lab.target) = lower(fresh.target)""")
    # The later import must win, even if this computer's clock is behind the last one's.
    imported = pa.scalar(max(now_ns // 1000, before["latest_us"] + 1), TIME)
    for line, rows in tables.items():
        day, batch = layout.day_of(now_ns), secrets.token_hex(8)
        part = layout.Part("sealed", "lab", line, day, batch, 0, len(rows))
        stamped = rows.drop_columns("imported").append_column(
            "imported", pa.repeat(imported, len(rows))
        )
        parquet.write(archive.folder / part.key, "lab", [stamped])
    return Imported(len(set(ids)), len(items), list(sheet.columns), before["replaced"], notes)


def _numbers(sheet: LabSheet, target: str, cells: list[Cell]) -> list[float | None]:
    """Each cell's number or None, for a result such as `<0.1` turns its column into text."""
    mark = decimal_mark(sheet.columns[target].tolist())
    with refusing(Path(sheet.source), "a lab sheet"):
        return [number(cell, mark) for cell in cells]


def _find(archive: Archive, sheet: LabSheet, where: str | None) -> list[Item]:
    """Most items never go to the lab, so an id that is only similar is another item's."""
    archive.connection.register("sheet", pa.table({"lab_id": sorted(set(sheet.ids))}))
    items = archive.rows(f"""
        WITH found AS (
            SELECT line, lane, stream, sequence, time, sample_id, lot,
                lower(nfc_normalize(trim(sample_id))) AS folded
            FROM items WHERE {condition(where)}),
        wanted AS (SELECT lab_id, lower(lab_id) AS folded FROM sheet)
        SELECT found.* EXCLUDE (folded), lab_id FROM found JOIN wanted
            -- Spreadsheets turn the id 007 into 7.
            ON {_without_zeros("found.folded")} = {_without_zeros("wanted.folded")}
        QUALIFY rank() OVER (PARTITION BY lab_id ORDER BY {_DISTANCE}) = 1
            AND rank() OVER (PARTITION BY stream, sequence ORDER BY {_DISTANCE}) = 1
        ORDER BY time, stream, sequence LIMIT {MAX_MATCHES + 1}""")
    if len(items) > MAX_MATCHES:
        raise InputError(f"Over {MAX_MATCHES:,} items have the sheet's ids; choose with --where.")
    if not items:
        latest = archive.rows(
            f"SELECT sample_id FROM items WHERE {condition(where)} ORDER BY time DESC LIMIT 3"
        )
        known = ", ".join(str(item["sample_id"]) for item in latest) or "there are none"
        raise InputError(
            f"No sample id in {sheet.source} ({', '.join(sheet.ids[:3])}, ...) is that of an item "
            f"in {archive.folder} ({known}). Write the ids as the line does, under `sample_id`."
        )
    firsts: dict[str, Item] = {}
    for item in items:
        first = firsts.setdefault(item["lab_id"], item)
        apart = item["time"] - first["time"] > REPLICATES_WITHIN
        if apart or any(item[key] != first[key] for key in ("line", "lot")):
            raise InputError(
                f"Sample {item['lab_id']} of {sheet.source} could be {_describe(first)} or "
                f"{_describe(item)}. Say which with --where, such as \"lot = 'L7'\" or "
                f"\"time::DATE = '{item['time']:%F}'\"."
            )
    return items


_DISTANCE = "(sample_id != lab_id)::INT + (found.folded != wanted.folded)::INT"


def _without_zeros(column: str) -> str:
    return f"if(regexp_full_match({column}, '0[0-9]*'), ltrim({column}, '0'), {column})"


def _describe(item: Item) -> str:
    lot = f" in lot {item['lot']}" if item["lot"] else ""
    return f"the item of line {item['line']}{lot} at {item['time']:%F %T} UTC"
