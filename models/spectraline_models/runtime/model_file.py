"""A model's bytes: a zip of `manifest.json` and `.npy` arrays of plain numbers."""

import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from spectraline_schemas.errors import InputError
from spectraline_schemas.limits import MAX_BANDS, MAX_MODEL_BYTES, MAX_MODEL_UNPACKED_BYTES
from spectraline_schemas.manifest import Manifest

MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 4 << 20
MAX_MEMBERS = 20_000
MAX_WIDTH = 16 * MAX_BANDS
"""The longest side of a stored array, and the columns that all of a model's steps make."""


def pack(manifest: Manifest, arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """The same model always gives the same bytes: members carry no date and are not compressed."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest.model_dump_json(indent=1))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                npy.write_array(member, np.asarray(array, order="C"), (1, 0), allow_pickle=False)
    if buffer.tell() > MAX_MODEL_BYTES:
        raise InputError(
            f"The model would be over {MAX_MODEL_BYTES >> 20} MB; train on fewer bands or rows."
        )
    return buffer.getvalue()


def unpack(content: bytes) -> tuple[Manifest, dict[str, NDArray[Any]]]:
    """Read a model's parts, refusing what is too large before it is unpacked."""
    if len(content) > MAX_MODEL_BYTES:
        raise ValueError(f"it is over {MAX_MODEL_BYTES >> 20} MB")
    if content.count(b"PK\x01\x02") > MAX_MEMBERS:  # The mark of an entry in a zip's directory.
        raise ValueError(f"it has over {MAX_MEMBERS:,} members")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_MODEL_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over {MAX_MODEL_UNPACKED_BYTES >> 20} MB")
        if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
            raise ValueError("it is compressed by a method other than deflate")
        if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
            raise ValueError(f"its manifest is over {MAX_MANIFEST_BYTES >> 20} MB")
        table = json.loads(_read(archive, archive.getinfo(MANIFEST)))
        if (version := table["format_version"]) != 1:
            raise ValueError(f"it has format version {version!s:.20}, for a newer Spectraline")
        return Manifest.model_validate(table), {
            member.filename.removesuffix(".npy"): _parse_array(_read(archive, member))
            for member in members
            if member.filename.endswith(".npy")
        }


def is_model(path: Path) -> bool:
    """Whether this is a file that starts as a model does: with the manifest as a zip member."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(64)
    return start.startswith(b"PK") and MANIFEST.encode() in start


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as stream:
        return stream.read(member.file_size)  # Never inflate more than was declared.


def _parse_array(content: bytes) -> NDArray[Any]:
    stream = io.BytesIO(content)
    npy.read_magic(stream)
    shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "fiub":
        raise ValueError("it holds an array of something other than plain numbers")
    if max(shape, default=0) > MAX_WIDTH:
        raise ValueError(f"it holds an array with a side longer than {MAX_WIDTH:,}")
    flat = np.frombuffer(content, dtype, offset=stream.tell())
    return flat.reshape(shape, order="F" if fortran_order else "C")
