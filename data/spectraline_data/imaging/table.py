"""The table of mean spectra that `extract` writes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from spectraline_data.formats.cells import folded
from spectraline_data.formats.join import join_lab
from spectraline_data.formats.lab import LabSheet
from spectraline_data.imaging.extraction import Taken
from spectraline_data.imaging.scan import Scan
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats, Spectra

type GroupBy = Literal["cube", "object"]


class Table:
    """Gathers the regions of several cubes."""

    def __init__(self) -> None:
        self._first: Scan | None = None
        self._ids: list[str] = []
        self._rows: list[dict[str, Any]] = []
        self._values: list[Floats] = []

    def add(self, name: str, scan: Scan, taken: Sequence[Taken]) -> None:
        if not scan.lists_bands:
            raise InputError(
                f"{scan.cube.header_path} lists no wavelengths, which the table needs as its "
                "headings; add `wavelength = {...}` to it."
            )
        first = self._first = self._first or scan
        same_bands = len(scan.axis) == len(first.axis) and np.allclose(scan.axis, first.axis, 1e-4)
        if not same_bands or scan.quantity != first.quantity:
            raise InputError(
                f"{scan.cube.header_path} and {first.cube.header_path} differ in their "
                f"{'correction' if same_bands else 'bands'}; extract them to separate tables."
            )
        n_parts = Counter(item.object for item in taken)
        for item in taken:
            part = f"-{item.part}" if n_parts[item.object] > 1 else ""
            line, column = np.round(item.region.centre, 1)
            self._ids.append(f"{name}#{item.object}{part}")
            self._values.append(item.spectrum)
            self._rows.append(
                {"cube": name, "object": item.object, "line": line, "column": column}
                | {"pixels": item.region.n_pixels}
            )

    def spectra(self, group_by: GroupBy | None = None, lab: LabSheet | None = None) -> Spectra:
        """A group is a row of the lab sheet; else a cube or, if there is only one, an object."""
        assert self._first, "a cube has been added"
        first, rows = self._first, self._rows
        names = {
            "cube": [row["cube"] for row in rows],
            "object": [f"{row['cube']}#{row['object']}" for row in rows],
        }
        group = names[group_by or ("cube" if len(set(names["cube"])) > 1 else "object")]
        values = np.array(self._values, np.float32)
        spectra = Spectra(first.axis, values, group, first.unit, first.quantity, source="the cubes")
        measured = {}
        if lab:
            by_object = not set(map(folded, lab.ids)).isdisjoint(map(folded, names["object"]))
            spectra = join_lab(replace(spectra, ids=names["object" if by_object else "cube"]), lab)
            measured = dict(spectra.columns)
            heading = spectra.metadata.get("group")
            samples = measured.pop(heading).tolist() if heading else spectra.ids
            group = group if group_by else list(samples)
        columns = {"group": np.array(group, object)}
        columns |= {key: np.array([row[key] for row in rows], object) for key in rows[0]}
        for name, column in measured.items():
            columns[f"lab_{name}" if folded(name) in columns else name] = column
        metadata = {"notes": spectra.metadata.get("notes", []), "group": "group"}
        return replace(spectra, ids=self._ids, columns=columns, metadata=metadata)
