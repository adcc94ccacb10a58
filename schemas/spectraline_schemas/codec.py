"""The binary form of a message: one JSON header line, then little-endian float32 rows."""

import hashlib
from collections.abc import Buffer, Iterable, Mapping

import numpy as np

from spectraline_schemas.limits import MAX_JSON_BYTES
from spectraline_schemas.spectra import Floats

FLOAT32 = np.dtype("<f4")


def digest(content: Buffer) -> str:
    """The name of a model, an axis or a reference: 16 hex digits of its SHA-256."""
    return hashlib.sha256(content).hexdigest()[:16]


def join(header: bytes, parts: Iterable[Buffer]) -> bytes:
    """Spaces pad the header, so that the rows start aligned and can be used in place."""
    return b"".join((header, b" " * (15 - len(header) % 16), b"\n", *parts))


def split(payload: bytes) -> tuple[bytes, memoryview]:
    end = payload.find(b"\n", 0, MAX_JSON_BYTES)
    if end < 0:
        raise ValueError("no header line")
    return payload[:end], memoryview(payload)[end + 1 :]


def pack_arrays(arrays: Mapping[str, Floats]) -> list[Buffer]:
    return [np.ascontiguousarray(array, FLOAT32).data for array in arrays.values()]


def unpack_arrays(body: Buffer, rows: int, widths: Mapping[str, int]) -> dict[str, Floats]:
    """Read-only views of the arrays, which lie one after another."""
    expected, found = rows * sum(widths.values()) * FLOAT32.itemsize, memoryview(body).nbytes
    if found != expected:
        raise ValueError(f"the header announces {expected} bytes of rows, but {found} follow")
    values, arrays, start = np.frombuffer(memoryview(body), FLOAT32), dict[str, Floats](), 0
    for name, width in widths.items():
        arrays[name] = values[start : start + rows * width].reshape(rows, width)
        start += rows * width
    return arrays
