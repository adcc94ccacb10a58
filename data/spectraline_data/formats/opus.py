"""Bruker OPUS, through brukeropus, which is given only blocks whose sizes have been checked."""

import struct
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from spectraline_data.formats.assemble import assemble, check_bands
from spectraline_schemas.spectra import Spectra

with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # In its docstrings.
    from brukeropus import file as opus

# The result blocks, best first, then the sample's single channel.
BLOCKS = {
    "a": "absorbance",
    "logr": "absorbance",
    "atr": "absorbance",
    "r": "reflectance",
    "t": "transmittance",
    "km": "kubelka-munk",
    "ra": "",
    "e": "",
    "pas": "",
    "sm": "",
}
X_LABELS = {"WN": "cm-1", "MI": "um", "NM": "nm"}
SETTINGS = {"snm": "sample_name", "ins": "instrument", "res": "resolution", "nss": "scans"}
MAX_BLOCKS = 1000


def read(path: Path) -> Spectra:
    blocks = _blocks(path.read_bytes())
    try:
        pairs = opus.pair_data_and_status_blocks(blocks)  # The latest first.
        found = [
            (list(BLOCKS).index(key), order, key)
            for order, (block, _) in enumerate(pairs)
            if (key := block.get_data_key().removesuffix("_c")) in BLOCKS
        ]
        if not found:
            raise ValueError("it holds no sample spectrum")
        _, order, key = min(found)
        block, status = pairs[order]
        check_bands(status.data["npt"])
        x_label = X_LABELS[status.data["dxu"]]
        data = (opus.DataSeries if block.is_data_series() else opus.Data)(block, status, key, 0)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"the description of its spectrum is damaged ({error})") from None
    settings = {
        SETTINGS[name]: str(value)
        for block in blocks
        if block.is_sm_param()
        for name, value in block.data.items()
        if name in SETTINGS
    }
    values = np.asarray(data.y)
    return assemble(path, data.x, values, x_label=x_label, y_label=BLOCKS[key], settings=settings)


def _blocks(content: bytes) -> list[Any]:
    _, start, capacity, _ = opus.parse_header(content)
    if not 0 < start <= start + 12 * capacity <= len(content):
        raise EOFError
    entries = opus.parse_directory(content[start : start + 12 * min(capacity, MAX_BLOCKS)])
    if any(size < 0 or offset + size > len(content) for _, size, offset in entries):
        raise EOFError
    if sum(size for _, size, _ in entries) > 2 * len(content):
        raise ValueError("its blocks overlap")
    blocks = []
    for kind, size, offset in entries:
        block = opus.FileBlock(content, kind, size, offset)
        if block.is_param():
            _check_parameters(block.bytes)
        elif block.is_data_series():
            _, spectra, _, spectrum_bytes = struct.unpack_from("<4i", block.bytes)
            if spectrum_bytes <= 0 or spectra * spectrum_bytes > 4 * size:
                raise ValueError("a series claims more spectra than it could hold")
        elif not block.is_data():
            continue
        block.parse()
        if not block.parse_error:
            blocks.append(block)
    return blocks


def _check_parameters(block: bytes) -> None:
    """A negative length would send the library round in circles."""
    offset = 0
    while offset + 8 <= len(block) and not block.startswith(b"END", offset):
        (words,) = struct.unpack_from("<h", block, offset + 6)
        if words < 0:
            raise ValueError("a parameter has a negative length")
        offset += 8 + 2 * words
