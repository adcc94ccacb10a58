"""Read spectra from the files that instruments, labs and spreadsheets write."""

import csv
from pathlib import Path

import numpy as np

from spectraline_schemas.spectra import AxisUnit, Quantity, Spectra


def read(
    *paths: str | Path,
    lab: str | Path | None = None,
    quantity: Quantity | None = None,
    unit: AxisUnit | None = None,
    average: bool = False,
    sheet: str | None = None,
    where: str | None = None,
) -> Spectra:
    """Read a wide CSV file."""
    with Path(paths[0]).open(encoding="utf-8-sig", newline="") as file:
        headings, *rows = csv.reader(file)
    cells = np.array(rows, dtype=object)
    bands = [i for i, name in enumerate(headings) if name.replace(".", "").isdigit()]
    columns = {name: cells[:, i] for i, name in enumerate(headings) if i not in bands}
    ids = columns.pop("sample_id", np.arange(1, len(rows) + 1).astype(str)).tolist()
    for name, column in columns.items():
        try:
            columns[name] = np.where(column == "", "nan", column).astype(float)
        except ValueError:
            continue
    axis = np.array([float(headings[i]) for i in bands])
    values = cells[:, bands].astype(float)
    return Spectra(axis, values, ids, unit or "nm", quantity, columns, source=str(paths[0]))
