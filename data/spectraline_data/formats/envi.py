"""ENVI cubes and spectral libraries: a text header beside a file of raw numbers."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_data.formats.assemble import assemble, sample_name
from spectraline_data.formats.axes import ascending, in_known_unit, likely_unit
from spectraline_schemas.errors import InputError
from spectraline_schemas.limits import MAX_BANDS
from spectraline_schemas.spectra import AxisUnit, Floats, Spectra

MAX_HEADER_BYTES = 16 << 20
DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
DATA_SUFFIXES = ("", ".raw", ".img", ".dat", ".bil", ".bip", ".bsq", ".sli", ".bin", ".cube")
# Which of (lines, samples, bands) varies slowest, next and fastest in the file.
INTERLEAVES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}


@dataclass(frozen=True, eq=False)
class Cube:
    """A cube on disk. Nothing is read until `values` is indexed."""

    header_path: Path
    data_path: Path
    header: dict[str, str]
    values: NDArray[Any]
    """Shape (lines, samples, bands), in the file's own number type, bands ascending."""
    axis: Floats | None
    """None when the header lists no wavelengths."""
    unit: AxisUnit
    scale: float
    """The header's `reflectance scale factor`, by which values are to be divided; else 1."""
    ignored: float | None
    """The value that marks a pixel without data."""


def parse_header(text: str) -> dict[str, str]:
    """A header's fields by lower-case name, with the braces taken off lists."""
    fields = {}
    lines = (line for line in text.splitlines() if not line.lstrip().startswith(";"))
    for line in lines:
        name, equals, value = line.partition("=")
        parts = [value.strip()]
        if parts[0].startswith("{"):
            while "}" not in parts[-1]:
                if (more := next(lines, None)) is None:
                    raise ValueError(f"its list {name.strip()!r} has no closing brace")
                parts.append(more)
            parts = ["\n".join(parts)[1:].rpartition("}")[0].strip()]
        if equals:
            fields[" ".join(name.lower().split())] = parts[0]
    return fields


def header_beside(path: Path) -> Path | None:
    """The header that describes the data file `path`, if there is one."""
    if path.suffix.lower() not in DATA_SUFFIXES:
        return None
    names = (stem + suffix for stem in (path.name, path.stem) for suffix in (".hdr", ".HDR"))
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def open_cube(path: Path) -> Cube:
    """Map a cube into memory, given its header or its data file."""
    header_path = path if path.suffix.lower() == ".hdr" else header_beside(path)
    if header_path is None:
        raise InputError(f"{path} has no ENVI header; put {path.stem}.hdr beside it.")
    with header_path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_HEADER_BYTES + 1)
    if not text.lstrip().upper().startswith("ENVI") or len(text) > MAX_HEADER_BYTES:
        raise InputError(f"{header_path} is not an ENVI header; is it the right file?")
    data_path = _data_beside(header_path) if path == header_path else path
    try:
        return _map(header_path, data_path, parse_header(text))
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{header_path} lacks the field {error}; export it again.") from None
    except ValueError as error:
        raise InputError(f"{header_path} is damaged: {error}. Export it again.") from None


def _data_beside(header_path: Path) -> Path:
    names = (header_path.stem + cased for s in DATA_SUFFIXES for cased in (s, s.upper()))
    for candidate in map(header_path.with_name, names):
        if candidate.is_file():
            return candidate
    raise InputError(
        f"{header_path} has no data file; put {header_path.stem}.raw (or .img, .dat) beside it."
    )


def _map(header_path: Path, data_path: Path, header: dict[str, str]) -> Cube:
    shape = [int(header[name]) for name in ("lines", "samples", "bands")]
    offset = int(header.get("header offset") or 0)
    code, interleave = int(header["data type"]), header.get("interleave", "bsq").lower()
    if min(shape) < 1 or shape[2] > MAX_BANDS or offset < 0:
        raise ValueError(f"it gives {shape} as lines, samples and bands, after {offset} bytes")
    if code not in DATA_TYPES or interleave not in INTERLEAVES:
        raise ValueError(f"data type {code} with interleave {interleave!r} holds no spectra")
    dtype = np.dtype((">" if int(header.get("byte order") or 0) else "<") + DATA_TYPES[code])

    needed, held = offset + math.prod(shape) * dtype.itemsize, data_path.stat().st_size
    if held < needed:
        raise InputError(
            f"{data_path} has {held:,} bytes, but {header_path.name} describes {needed:,}. "
            "It is cut short; copy or export it again."
        )
    order = INTERLEAVES[interleave]
    stored = np.memmap(data_path, dtype, "r", offset, tuple(shape[i] for i in order))
    values = np.asarray(stored).transpose(np.argsort(order))
    if "library" in header.get("file type", "").lower():
        values = values.transpose(0, 2, 1)  # A library's "samples" are its bands.

    axis: Floats | None = None
    unit: AxisUnit = "nm"
    if listed := re.findall(r"[^,\s]+", header.get("wavelength", "")):
        if len(listed) != values.shape[2]:
            raise ValueError(f"it lists {len(listed)} wavelengths for {values.shape[2]} bands")
        axis, stated = in_known_unit(np.array(listed, float), header.get("wavelength units", ""))
        axis, values = ascending(axis, values)
        unit = stated or likely_unit(axis)
    scale = float(header.get("reflectance scale factor") or 1)
    ignored = float(text) if (text := header.get("data ignore value")) else None
    return Cube(header_path, data_path, header, values, axis, unit, scale or 1, ignored)


def read(path: Path) -> Spectra:
    """Every pixel, line by line, or every spectrum of a library."""
    cube = open_cube(path)
    if cube.axis is None:
        raise ValueError("its header lists no wavelengths; add `wavelength = {...}` to it")
    lines, samples, bands = cube.values.shape
    values = np.array(cube.values, np.result_type(cube.values.dtype, np.float32), order="C")
    if cube.ignored is not None:
        values[values == cube.ignored] = np.nan
    values /= cube.scale
    ids = [name.strip() for name in cube.header.get("spectra names", "").split(",")]
    if len(ids) != lines * samples or not all(ids):
        name = sample_name(path)
        ids = [f"{name}_{line}_{sample}" for line in range(lines) for sample in range(samples)]
    _, stated = in_known_unit(cube.axis, cube.header.get("wavelength units", ""))
    return assemble(
        path,
        cube.axis,
        values.reshape(-1, bands),
        x_label=stated or "",
        y_label="reflectance" if "reflectance scale factor" in cube.header else "",
        ids=ids,
        lines=lines,
        samples=samples,
    )
