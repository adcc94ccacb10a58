"""The columns of every stored table."""

import pyarrow as pa

TEXT, NUMBER, COUNT = pa.string(), pa.float64(), pa.int64()
TIME = pa.timestamp("us", "UTC")
BANDS = pa.list_(NUMBER)
INTENSITIES = pa.list_(pa.field("element", pa.float32(), nullable=False))
PREDICTION = pa.struct(
    {"target": TEXT, "value": NUMBER, "low": NUMBER, "high": NUMBER}
    | {"label": TEXT, "confidence": NUMBER}
)

_ITEM = {"lane": TEXT, "stream": TEXT, "sequence": COUNT, "time": TIME}
_NOTE = {"lane": TEXT, "time": TIME}

# In the order in which they are written: see `Store`.
_COLUMNS = {
    "axes": _NOTE | {"axis": TEXT, "unit": TEXT, "quantity": TEXT, "positions": BANDS},
    "references": _NOTE
    | {"reference": TEXT, "axis": TEXT}
    | {"dark": BANDS, "dark_time": TIME, "dark_exposure": TEXT, "dark_temperature_c": NUMBER}
    | {"white": BANDS, "white_time": TIME, "white_exposure": TEXT, "white_temperature_c": NUMBER},
    "models": _NOTE | {"model": TEXT, "grades": TEXT, "manifest": TEXT, "file": pa.binary()},
    "lots": _NOTE | {"lot": TEXT, "attributes": TEXT},
    "extras": _ITEM | {"name": TEXT, "data": TEXT},
    "set_aside": _NOTE | {"spool": TEXT, "record": COUNT, "reason": TEXT, "payload": pa.binary()},
    "events": _NOTE | {"node": TEXT, "kind": TEXT, "text": TEXT, "details": TEXT},
    "lab": _ITEM
    | {"sample_id": TEXT, "target": TEXT, "value": NUMBER, "label": TEXT}
    | {"sheet": TEXT, "imported": TIME},
    "spectra": _ITEM
    | {"sample_id": TEXT, "lot": TEXT, "axis": TEXT, "reference": TEXT, "intensities": INTENSITIES},
    "items": _ITEM
    | {"sample_id": TEXT, "lot": TEXT, "model": TEXT, "value": NUMBER, "grade": TEXT}
    | {"status": TEXT, "t2": NUMBER, "q": NUMBER, "borderline": pa.bool_()}
    | {"outlet": pa.int32(), "route": TEXT, "confirmed": pa.bool_(), "latency_ms": NUMBER}
    | {"item_number": COUNT, "position": NUMBER, "predictions": pa.list_(PREDICTION)},
}
# A list that cannot be null is written in half the time.
SCHEMAS = {
    table: pa.schema(pa.field(name, kind, kind != INTENSITIES) for name, kind in columns.items())
    for table, columns in _COLUMNS.items()
}


PARTITIONS = pa.schema({"line": TEXT, "day": pa.date32()})
"""The columns that a file's path gives."""


def with_partitions(table: str) -> pa.Schema:
    return pa.schema([*SCHEMAS[table], *PARTITIONS])
