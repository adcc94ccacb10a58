"""Records as instruments and sorters spool them, and archives made of them."""

import numpy as np

from spectraline_data.archive.store import Store
from spectraline_nodes.archiver.intake import Intake
from spectraline_nodes.spool import frames
from spectraline_nodes.spool.frames import Kind, Record
from spectraline_schemas.messages.batches import Raw
from spectraline_schemas.messages.items import Sorted
from spectraline_schemas.messages.records import Shipment

INSTRUMENT, SORTER, STREAM = "1" * 16, "2" * 16, "a" * 16
SECOND = 10**9
DAY = 86_400 * SECOND
NOON = 20_000 * DAY + DAY // 2  # 2024-10-04


def record(kind, message, time_ns=NOON):
    return Record(kind, time_ns, message.encode())


def raw(sequences, values, axis, time_ns=NOON, **header):
    sequences = list(sequences)
    usual = {"stream": STREAM, "sample_ids": [f"s{n}" for n in sequences], "model": None}
    message = Raw.of(
        {"spectrum": np.asarray(values, np.float32)},
        sequences=sequences,
        times_ns=[time_ns + n * 1000 for n in sequences],
        axis=axis.digest,
        deadline_ms=400,
        **usual | header,
    )
    return record(Kind.RAW, message, time_ns)


def item(sequence, time_ns=NOON, **fields):
    value = 50.0 + sequence % 40
    return {
        "stream": STREAM,
        "sequence": sequence,
        "sample_id": f"s{sequence}",
        "status": "ok",
        "grade": "AA" if value >= 72 else "A" if value >= 60 else "B",
        "model": "b" * 16,
        "t2": 0.25,
        "q": 0.5,
        "borderline": False,
        "predictions": [{"target": "haugh", "value": value, "low": value - 3, "high": value + 3}],
        "outlet": 1,
        "route": "grade",
        "confirmed": True,
        "time_ns": time_ns + sequence * 1000,
        "latency_ms": 1.5,
        "lot": None,
    } | fields


def decided(items):
    return record(Kind.SORTED, Sorted(items=items), items[0]["time_ns"])


def shipment(spool, first, records, oldest=0):
    body = b"".join(frames.header(each) + each.payload for each in records)
    return Shipment(spool=spool, first=first, end=first + len(records), oldest=oldest, body=body)


def put(store, spool, records, first=0, lane="1"):
    """Store records as the archiver does."""
    intake = Intake(spool, first, store.write)
    intake.accept(shipment(spool, first, records), lane)
    intake.flush()


def make_archive(folder, instrument=(), sorter=(), line="test"):
    store = Store(folder, line)
    put(store, INSTRUMENT, instrument)
    put(store, SORTER, sorter)
    store.close()
    return folder
