"""From spooled records to the rows of tables."""

import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from itertools import batched, chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError
from pydantic_core import to_json

from spectraline_data.archive.parquet import ROW_GROUP_BYTES
from spectraline_data.archive.tables import COUNT, INTENSITIES, SCHEMAS, TEXT, TIME
from spectraline_schemas.errors import explain
from spectraline_schemas.limits import MAX_JSON_BYTES
from spectraline_schemas.manifest import Manifest
from spectraline_schemas.messages.base import Message
from spectraline_schemas.messages.batches import Raw
from spectraline_schemas.messages.context import Axis, ModelFile, Reference
from spectraline_schemas.messages.items import Sorted
from spectraline_schemas.messages.records import Event, Extra, Lot

type Row = dict[str, Any]


class Entry(NamedTuple):
    """A spool's record."""

    number: int
    kind: type[Message] | None
    """None if the record is damaged, or of a kind that this version does not know."""
    time_ns: int
    payload: bytes
    lane: str | None
    name: str | None = None
    """Of the plug-in that sent an extra."""


@dataclass
class Rows:
    """What some records give one table."""

    pieces: Iterable[pa.Table]
    payload_bytes: int


@dataclass
class Load:
    """A spool's records from `first` up to, but not including, `end`, all of one day."""

    spool: str
    day: str
    first: int
    end: int
    entries: list[Entry] = field(default_factory=list)
    size: int = 0
    items: int = 0
    """Rows of `items`, counted as they are stored."""


def tabulate(load: Load, ends: Mapping[str, int]) -> dict[str, Rows]:
    """Validate the records. Each table leaves out those below its own end, which it has."""
    kinds = defaultdict[type[Message] | None, list[Entry]](list)
    for entry in load.entries:
        kinds[entry.kind].append(entry)
    faults = [(entry, "damaged, or of an unknown kind") for entry in kinds.pop(None, ())]

    def valid(kind: type[Message], end: int) -> Iterator[tuple[Entry, Any]]:
        for entry in kinds[kind]:
            try:
                message = kind.decode(entry.payload)
            except ValueError as error:
                why = explain(error) if isinstance(error, ValidationError) else str(error)
                faults.append((entry, f"not a valid {kind.__name__}: {why:.500}"))
            else:
                if entry.number >= end:
                    yield entry, message

    tables = defaultdict[str, Rows](lambda: Rows((), 0))
    for kind, (table, convert) in _TABLES.items():
        if kind in kinds:
            messages = valid(kind, ends.get(table, 0))
            if first := next(messages, None):
                size = sum(len(entry.payload) for entry in kinds[kind])
                tables[table] = Rows(convert(table, chain([first], messages)), size)
    for table, describe in (("set_aside", _set_aside), ("events", _complaint)):
        new = [(e, describe(load, e, why)) for e, why in faults if e.number >= ends.get(table, 0)]
        if new:
            tables[table].pieces = [*tables[table].pieces, _table(table, new)]
    return tables


type Messages[M] = Iterable[tuple[Entry, M]]

_SORTED = pa.struct(
    [f for f in SCHEMAS["items"] if f.name not in ("lane", "time", "value")] + [("time_ns", COUNT)]
)


def _items(table: str, messages: Messages[Sorted]) -> list[pa.Table]:
    pieces = []
    # A few at a time: as Python objects, items take ten times the room.
    for group in batched(messages, 64, strict=False):
        items = pa.array([*chain.from_iterable(message.items for _, message in group)], _SORTED)
        columns = dict(zip(_SORTED.names, items.flatten(), strict=True))
        predictions = columns["predictions"]
        starts = predictions.offsets.to_numpy()
        firsts = pa.array(starts[:-1], mask=starts[:-1] == starts[1:])
        columns |= {
            "lane": pa.repeat(pa.scalar(group[0][0].lane, TEXT), len(items)),
            "time": _times(columns["time_ns"]),
            "value": predictions.values.field("value").take(firsts),
        }
        pieces.append(pa.table(columns, SCHEMAS[table]))
    return pieces


def _spectra(table: str, messages: Messages[Raw]) -> Iterator[pa.Table]:
    groups, size = list[list[tuple[Entry, Raw]]](), ROW_GROUP_BYTES
    for entry, raw in messages:
        if size >= ROW_GROUP_BYTES:
            groups.append([])
            size = 0
        groups[-1].append((entry, raw))
        size += raw.arrays["spectrum"].nbytes
    # The values are copied only as each group is written, while they are in the processor's cache.
    return (_spectra_group(group[0][0].lane, [raw for _, raw in group]) for group in groups)


def _spectra_group(lane: str | None, batches: list[Raw]) -> pa.Table:
    owners = np.repeat(np.arange(len(batches)), [len(raw.sequences) for raw in batches])

    def shared(name: str) -> pa.Array:
        return pa.array([getattr(raw, name) for raw in batches], TEXT).take(owners)

    def each(name: str, kind: pa.DataType) -> pa.Array:
        return pa.array([*chain.from_iterable(getattr(raw, name) for raw in batches)], kind)

    widths = np.array([raw.widths["spectrum"] for raw in batches])[owners]
    values = np.concatenate([raw.arrays["spectrum"].ravel() for raw in batches])
    offsets = np.cumulative_sum(widths, dtype=np.int32, include_initial=True)
    columns = {name: shared(name) for name in ("stream", "lot", "axis", "reference")} | {
        "lane": pa.repeat(pa.scalar(lane, TEXT), len(owners)),
        "sequence": each("sequences", COUNT),
        "time": _times(each("times_ns", COUNT)),
        "sample_id": each("sample_ids", TEXT),
        "intensities": pa.ListArray.from_arrays(offsets, values, INTENSITIES),
    }
    return pa.table(columns, SCHEMAS["spectra"])


def _times(nanoseconds: pa.Array) -> pa.Array:
    return pc.divide(nanoseconds, 1000).view(TIME)


def _table(table: str, rows: Messages[Row]) -> pa.Table:
    whole = [{"lane": entry.lane, "time": entry.time_ns // 1000} | row for entry, row in rows]
    return pa.Table.from_pylist(whole, SCHEMAS[table])


def _one_row[M](describe: Callable[[Entry, M], Row]) -> Callable[..., list[pa.Table]]:
    return lambda table, messages: [_table(table, ((e, describe(e, m)) for e, m in messages))]


def _json(value: object) -> bytes:
    return to_json(value, inf_nan_mode="null")


def _axis(_: Entry, axis: Axis) -> Row:
    return dict(axis) | {"axis": axis.digest}


def _reference(_: Entry, reference: Reference) -> Row:
    row: Row = {"reference": reference.digest, "axis": reference.axis}
    for name, spectrum in (("dark", reference.dark), ("white", reference.white)):
        if spectrum:
            row[name] = spectrum.counts
            row[f"{name}_time"] = spectrum.time_ns // 1000
            row[f"{name}_exposure"] = _json(spectrum.exposure)
            row[f"{name}_temperature_c"] = spectrum.temperature_c
    return row


def _model(_: Entry, model: ModelFile) -> Row:
    row: Row = {"model": model.digest, "file": bytes(model.body)}
    try:
        with zipfile.ZipFile(BytesIO(row["file"])) as file, file.open("manifest.json") as member:
            manifest = Manifest.model_validate_json(member.read(MAX_JSON_BYTES))
    except Exception:  # Whatever a damaged zip raises. The file itself is kept all the same.
        return row
    return row | {"grades": manifest.grades, "manifest": manifest.model_dump_json()}


def _lot(_: Entry, lot: Lot) -> Row:
    return {"time": lot.time_ns // 1000, "lot": lot.lot, "attributes": _json(lot.attributes)}


def _event(_: Entry, event: Event) -> Row:
    return dict(event) | {"time": event.time_ns // 1000, "details": _json(event.details)}


def _extra(entry: Entry, extra: Extra) -> Row:
    item = {"stream": extra.stream, "sequence": extra.sequence}
    return item | {"name": entry.name, "data": _json(extra.model_extra)}


def _set_aside(load: Load, entry: Entry, why: str) -> Row:
    return {"spool": load.spool, "record": entry.number, "reason": why, "payload": entry.payload}


def _complaint(load: Load, entry: Entry, why: str) -> Row:
    text = f"Record {entry.number} of spool {load.spool} is {why}. It is kept in set_aside."
    details = _json({"spool": load.spool, "record": entry.number})
    return {"node": "archiver", "kind": "set_aside", "text": text, "details": details}


_TABLES: dict[type[Message], tuple[str, Callable[[str, Messages[Any]], Iterable[pa.Table]]]] = {
    Raw: ("spectra", _spectra),
    Sorted: ("items", _items),
    Axis: ("axes", _one_row(_axis)),
    Reference: ("references", _one_row(_reference)),
    ModelFile: ("models", _one_row(_model)),
    Lot: ("lots", _one_row(_lot)),
    Event: ("events", _one_row(_event)),
    Extra: ("extras", _one_row(_extra)),
}
