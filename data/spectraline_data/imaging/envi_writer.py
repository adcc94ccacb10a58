"""Write an ENVI cube, a few lines at a time."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from spectraline_data.formats.envi import DATA_TYPES, INTERLEAVES
from spectraline_data.imaging.correction import Frames
from spectraline_schemas.files import replacing


def data_path(header_path: Path) -> Path:
    return header_path.with_suffix(".img")


def write_envi(
    header_path: Path,
    blocks: Iterable[Frames],
    shape: tuple[int, ...],
    dtype: DTypeLike,
    interleave: str,
    fields: Mapping[str, str | Sequence[object]],
) -> None:
    """`blocks` stack to `shape`: (lines, samples, bands). The header appears last."""
    stored = np.dtype(dtype).newbyteorder("<")
    n_lines, n_samples, n_bands = shape
    with replacing(data_path(header_path)) as partial, partial.open("wb") as file:
        top = 0
        for block in blocks:
            values = np.ascontiguousarray(block.transpose(INTERLEAVES[interleave]), stored)
            if interleave == "bsq":
                for band, lines in enumerate(values):
                    file.seek((band * n_lines + top) * n_samples * stored.itemsize)
                    file.write(lines.data)
            else:
                file.write(values.data)
            top += len(block)
    layout = {
        "samples": n_samples,
        "lines": n_lines,
        "bands": n_bands,
        "header offset": 0,
        "file type": "ENVI Standard",
        "data type": next(code for code, name in DATA_TYPES.items() if name == stored.str[1:]),
        "interleave": interleave,
        "byte order": 0,
    }
    text = "".join(f"{name} = {_value(value)}\n" for name, value in (layout | dict(fields)).items())
    with replacing(header_path) as partial:
        partial.write_text(f"ENVI\n{text}", encoding="utf-8")


def _value(value: object) -> str:
    if isinstance(value, str) or not isinstance(value, Sequence):
        return str(value)
    # ENVI has no way to quote its own punctuation.
    return "{" + ", ".join(re.sub(r"[{},\r\n]", " ", str(item)) for item in value) + "}"
