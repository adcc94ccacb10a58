"""The form of a record, the same in a spool's files and in a shipment."""

import struct
from collections.abc import Buffer, Iterator
from enum import IntEnum
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

CHECKSUM = struct.Struct("<Q")
FIELDS = struct.Struct("<IIq8x")  # payload bytes, kind, UTC nanoseconds
HEADER_BYTES = CHECKSUM.size + FIELDS.size


class Kind(IntEnum):
    """What a record's payload is. The numbers are part of the spool format."""

    RAW = 1
    SORTED = 2
    AXIS = 3
    REFERENCE = 4
    MODEL = 5
    EVENT = 6
    LOT = 7
    PRIVATE = 8
    """The sender's own notes for its recovery, which the archiver skips."""


class Record(NamedTuple):
    kind: int
    time_ns: int
    payload: bytes


def header(record: Record) -> bytes:
    fields = FIELDS.pack(len(record.payload), record.kind, record.time_ns)
    return CHECKSUM.pack(_checksum(fields, record.payload)) + fields


def frame_bytes(head: Buffer) -> int:
    """The size of the frame that begins with these bytes."""
    size: int = FIELDS.unpack_from(head, CHECKSUM.size)[0]
    return HEADER_BYTES + size


def parse(frames: Buffer) -> Iterator[Record | bytes]:
    """Each record in turn. A damaged one is given as its bytes."""
    rest = memoryview(frames)
    while rest:
        if len(rest) < HEADER_BYTES or frame_bytes(rest) > len(rest):
            yield bytes(rest)
            return
        frame, rest = rest[: frame_bytes(rest)], rest[frame_bytes(rest) :]
        fields, payload = frame[CHECKSUM.size : HEADER_BYTES], bytes(frame[HEADER_BYTES:])
        if CHECKSUM.unpack_from(frame)[0] == _checksum(fields, payload):
            _, kind, time_ns = FIELDS.unpack(fields)
            yield Record(kind, time_ns, payload)
        else:
            yield bytes(frame)


def _checksum(fields: Buffer, payload: bytes) -> int:
    return xxh3_64_intdigest(payload, seed=xxh3_64_intdigest(bytes(fields)))
