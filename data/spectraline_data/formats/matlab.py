"""MATLAB files up to version 7, as plain matrices or as Eigenvector's DataSet objects."""

import io
import math
import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from spectraline_data.formats.assemble import MAX_VALUES, assemble
from spectraline_data.formats.cells import text
from spectraline_data.formats.headings import FARTHEST, NEAREST
from spectraline_schemas.spectra import Spectra

INT32, UINT32, MATRIX, COMPRESSED = 5, 6, 14, 15
NUMBER_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
SPARSE_CLASS, OPAQUE_CLASS, NUMBER_CLASSES = 5, 17, range(4, 16)
COMPLEX = 0x800
MAX_DEPTH = 32
_AXIS_NAME = re.compile(r"wave|lambda|axis|^(wl|wn|nm|wv)", re.IGNORECASE)
_ID_NAME = re.compile(r"(^|_|sample)(ids?|names?)$|^samples$", re.IGNORECASE)

type Variables = dict[str, NDArray[Any]]


def read(path: Path) -> dict[str, Spectra]:
    """Every matrix that has an axis, the largest first."""
    data = path.read_bytes()
    if data.startswith(b"MATLAB 7.3") or 2 in data[124:126]:
        raise ValueError("it is in version 7.3; save it again with save(name, '-v7')")
    _check_elements(memoryview(data)[128:], ">" if data[126:128] == b"MI" else "<")
    try:
        with warnings.catch_warnings(action="ignore"):
            loaded = loadmat(io.BytesIO(data), simplify_cells=True)
        variables = dict(_flatten("", loaded))
    except (MatReadError, OSError, TypeError, LookupError, ArithmeticError, NameError) as error:
        raise ValueError(f"it is damaged ({error})") from None
    axes = {name: values for name, values in variables.items() if _is_axis(name, values)}
    parts: dict[str, Spectra] = {}
    for name, values in sorted(variables.items(), key=lambda item: -item[1].size):
        if values.dtype.kind in "fiu" and values.ndim in (1, 2) and name not in axes:
            fitting = [axis for axis in axes if len(axes[axis]) in values.shape]
            # A DataSet's own axis, or else one that is named as an axis.
            owner = name.removesuffix("data")
            fitting.sort(key=lambda axis: (not axis.startswith(owner), not _AXIS_NAME.search(axis)))
            if fitting and (values.ndim == 2 or not parts):
                spectra = _spectra(path, name, fitting[0], variables)
                parts[name.removesuffix(".data")] = spectra
    if not parts:
        raise ValueError(
            f"none of its variables ({', '.join(list(variables)[:20])}) is a matrix with a "
            "matching vector of wavelengths; save one beside it, named `wavelengths`"
        )
    return parts


def _flatten(prefix: str, struct: dict[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Arrays by dotted name. Of a DataSet, the data, its axis and unit, and its labels."""
    if "data" in struct and np.ndim(scales := struct.get("axisscale", 0)) >= 2:
        scales = np.asarray(scales).reshape(len(struct["axisscale"]), 2, -1)[:, :, 0]
        labels: Any = np.asarray(struct.get("label", [[[]], [[]]]), object)
        labels = labels.reshape(len(labels), -1)[:, 0] if labels.size else [[], []]
        struct = {
            "data": struct["data"],
            "axis": scales[1, 0],
            "axis_unit": scales[1, 1],
            "sample_ids": labels[0],
            "headings": labels[1],
        }
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flatten(f"{prefix}{name}.", value)
        elif isinstance(value, np.ndarray | str) and not name.startswith("__"):
            yield prefix + name, np.asarray(value)


def _is_axis(name: str, values: NDArray[Any]) -> bool:
    if values.ndim != 1 or len(values) < 2 or values.dtype.kind not in "fiu":
        return False
    steps = np.diff(values.astype(float))
    plausible = _AXIS_NAME.search(name) or NEAREST <= values.min() <= values.max() <= FARTHEST
    return bool(plausible and not _ID_NAME.search(name) and abs(np.sign(steps).sum()) == len(steps))


def _spectra(path: Path, name: str, axis_name: str, variables: Variables) -> Spectra:
    axis, values = variables[axis_name], np.atleast_2d(variables[name])
    values = values if values.shape[1] == len(axis) else values.T
    ids, columns = None, {}
    for other, cells in variables.items():
        if other in (name, axis_name) or cells.ndim not in (1, 2) or len(cells) != len(values):
            continue
        if cells.ndim == 1 and all(isinstance(cell, str) for cell in cells):
            cells = np.array([text(cell) for cell in cells], object)
        elif cells.dtype.kind not in "fiub" or cells[0].size >= min(len(axis), 50):
            continue
        if cells.ndim == 1 and _ID_NAME.search(other.rpartition(".")[2]):
            ids = ids or [text(cell) for cell in cells]
        elif cells.ndim == 1:
            columns[other] = cells if cells.dtype == object else cells.astype(float)
        else:
            headings = variables.get(other.removesuffix("data") + "headings", np.empty(0))
            for i, column in enumerate(cells.T):
                named = headings.shape == cells.shape[1:]
                columns[str(headings[i]).strip() if named else f"{other}_{i + 1}"] = column.astype(
                    float
                )
    x_label = f"{axis_name.replace('_', ' ')} {variables.get(f'{axis_name}_unit', '')}"
    return assemble(path, axis, values, x_label=x_label, y_label=name, ids=ids, columns=columns)


def _check_elements(data: memoryview, order: str, depth: int = 0) -> list[int]:
    """Each element's type. SciPy allocates what one claims, and crashes on a wrong type."""
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    offset, kinds = 0, []
    while offset < len(data):
        kind, size = struct.unpack_from(order + "2I", data, offset)
        if kind >> 16:  # A small element keeps its size and its data within these eight bytes.
            kind, size = kind & 0xFFFF, 0
        body = data[offset + 8 : offset + 8 + size]
        if len(body) < size or kind not in {MATRIX, COMPRESSED, *NUMBER_TYPES}:
            raise EOFError
        if kind == COMPRESSED:
            inflater = zlib.decompressobj()
            inflated = inflater.decompress(body, MAX_VALUES)
            if not inflater.eof:
                raise ValueError(f"a variable is cut short, or over {MAX_VALUES:,} bytes")
            _check_elements(memoryview(inflated), order, depth + 1)
        elif kind == MATRIX and size:
            _check_matrix(body, order, _check_elements(body, order, depth + 1))
        kinds.append(kind)
        offset += 8 + size + (0 if kind == COMPRESSED else -size % 8)
    return kinds


def _check_matrix(body: memoryview, order: str, kinds: list[int]) -> None:
    """A matrix is its flags, shape and name, and then its numbers or its members."""
    *flags_tag, flags, shape_type, shape_bytes = struct.unpack_from(order + "3I4x2I", body)
    matrix_class = flags & 0xFF
    if flags_tag != [UINT32, 8]:
        raise EOFError
    if matrix_class != OPAQUE_CLASS:
        if shape_type not in (INT32, UINT32) or shape_bytes < 8:
            raise EOFError
        shape = struct.unpack_from(f"{order}{min(shape_bytes // 4, 32)}I", body, 24)
        if math.prod(shape) > len(body) and matrix_class != SPARSE_CLASS:
            raise ValueError(f"a variable of {len(body):,} bytes claims the shape {shape}")
    if matrix_class in NUMBER_CLASSES:
        expected = 4 + 2 * (matrix_class == SPARSE_CLASS) + bool(flags & COMPLEX)
        if len(kinds) != expected or not NUMBER_TYPES.issuperset(kinds):
            raise EOFError
