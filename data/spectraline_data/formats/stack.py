"""The spectra of several files as one set."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_data.formats.cells import folded, text
from spectraline_data.formats.join import gap_of
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats, Spectra

MIN_OVERLAP = 0.9
"""The share of the usual axis that every file must cover."""


def stack(parts: Sequence[Spectra], source: str) -> Spectra:
    """Put all on the axis that most files have, as far as every file covers it."""
    if len(parts) == 1:
        return parts[0]
    axes = [part.axis.tobytes() for part in parts]
    usual = parts[axes.index(Counter(axes).most_common(1)[0][0])]
    stated = [part for part in parts if not part.metadata.get("unit_assumed")]
    unit = _agreed(stated, "unit") or usual.unit
    quantity = _agreed([part for part in parts if part.quantity], "quantity")
    notes = [note for part in parts for note in part.metadata.get("notes", ())]

    keep = np.ones(len(usual.axis), bool)
    rounding = np.diff(usual.axis).min(initial=1) / 20  # Text exports round their positions.
    moved = [
        part
        for part in parts
        if part.axis.shape != keep.shape or np.abs(part.axis - usual.axis).max() > rounding
    ]
    for part in moved:
        keep &= (usual.axis >= part.axis[0] - rounding) & (usual.axis <= part.axis[-1] + rounding)
        if keep.mean() < MIN_OVERLAP:
            raise InputError(
                f"{part.source} covers {_range(part.axis)} {part.unit}, but {usual.source} covers "
                f"{_range(usual.axis)} {usual.unit}. If it is whole, read it separately."
            )
    axis = usual.axis[keep]
    if moved:
        notes.append(
            f"Resampled onto {_range(axis)} {unit}, on the bands of {usual.source}: "
            + ", ".join(part.source for part in moved)
        )
    resample = set(moved)
    values = np.concatenate(
        [
            [np.interp(axis, part.axis, row) for row in part.values]
            if part in resample
            else part.values[:, keep if moved else slice(None)]
            for part in parts
        ]
    )
    metadata = {"notes": notes, "files": len(parts), "unit_assumed": not stated}
    for key in "format", "id_heading":
        if len(found := {part.metadata.get(key) for part in parts}) == 1 and None not in found:
            metadata[key] = found.pop()
    metadata["group"] = next(filter(None, (part.metadata.get("group") for part in parts)), None)
    ids = [name for part in parts for name in part.ids]
    return Spectra(axis, values, ids, unit, quantity, _columns(parts), metadata, source)


def _range(axis: Floats) -> str:
    return f"{axis[0]:g}-{axis[-1]:g}"


def _agreed(parts: Sequence[Spectra], attribute: str) -> Any:
    for part in parts:
        if (own := getattr(part, attribute)) != (first := getattr(parts[0], attribute)):
            raise InputError(
                f"{parts[0].source} is in {first}, but {part.source} is in {own}. "
                "Read them separately, or name only the files that belong together."
            )
    return getattr(parts[0], attribute) if parts else None


def _columns(parts: Sequence[Spectra]) -> dict[str, NDArray[Any]]:
    tables = [{folded(name): values for name, values in part.columns.items()} for part in parts]
    headings: dict[str, str] = {}
    for part in parts:
        for name in part.columns:
            headings.setdefault(folded(name), name)
    columns = {}
    for key, name in headings.items():
        present = [table[key] for table in tables if key in table]
        kind = next((values for values in present if values.dtype == object), present[0])
        cells = [
            cell
            for table, part in zip(tables, parts, strict=True)
            for cell in table.get(key, [gap_of(kind)] * len(part))
        ]
        columns[name] = np.array(
            list(map(text, cells)) if kind.dtype == object else cells, kind.dtype
        )
    return columns
