"""The table of mean spectra that `extract` writes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from spectraline_data.formats.csv_writer import write_csv
from spectraline_data.formats.lab import LabSheet
from spectraline_data.imaging.extraction import Taken
from spectraline_data.imaging.scan import Scan
from spectraline_schemas.errors import InputError
from spectraline_schemas.files import replacing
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
            self._ids.append(f"{name}-{item.object}{part}")
            self._values.append(item.spectrum)
            self._rows.append(
                {"cube": name, "object": item.object, "line": line, "column": column}
                | {"pixels": item.region.n_pixels}
            )

    def spectra(self, group_by: GroupBy | None = None, lab: LabSheet | None = None) -> Spectra:
        assert self._first, "a cube has been added"
        columns = {key: np.array([row[key] for row in self._rows], object) for key in self._rows[0]}
        samples = {
            "cube": columns["cube"],
            "object": np.array([f"{row['cube']}-{row['object']}" for row in self._rows], object),
        }
        group = samples[group_by or ("cube" if len(set(columns["cube"])) > 1 else "object")]
        columns = {"group": group} | columns
        if lab:
            rows = [lab.ids.index(g) for g in group]
            columns |= {name: values[rows] for name, values in lab.columns.items()}
        first, values = self._first, np.array(self._values, np.float32)
        return Spectra(
            first.axis,
            values,
            self._ids,
            first.unit,
            first.quantity,
            columns,
            {"notes": [], "group": "group"},
        )

    def save(self, path: Path, spectra: Spectra) -> None:
        bands = {
            f"{band:g}": values for band, values in zip(spectra.axis, spectra.values.T, strict=True)
        }
        with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, {"sample_id": spectra.ids, **spectra.columns, **bands})
