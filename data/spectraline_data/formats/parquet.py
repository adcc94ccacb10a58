"""Parquet with a column a band, laid out as a wide CSV is."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spectraline_data.formats.assemble import MAX_VALUES
from spectraline_data.formats.cells import Cell
from spectraline_data.formats.csv_writer import wide_columns
from spectraline_data.formats.layout import Row, bands_in
from spectraline_data.formats.table import Header, finish_table, read_table
from spectraline_schemas.spectra import Spectra

_MAX_VALUES_PER_BYTE = 1000


def read(path: Path) -> Spectra:
    table = _load(path)
    bands = bands_in(table.column_names, ".")
    if bands is None or not len(table) or not all(_is_numeric(table[int(p)]) for p in bands.places):
        return read_table(path, _rows(table))
    header = Header(table.column_names, bands, ".")
    values = np.column_stack([table[int(place)].to_numpy() for place in bands.places])
    labels = list(zip(*(_cells(table[place]) for place in header.label_places), strict=True))
    return finish_table(path, header, labels or [()] * len(values), values)


def rows(path: Path) -> Iterator[Row]:
    """The headings, then each row."""
    return _rows(_load(path))


def write(path: Path, spectra: Spectra) -> None:
    columns = {name: pa.array(cells) for name, cells in wide_columns(spectra).items()}
    table = pa.table(columns)
    pq.write_table(table, path, compression="zstd", use_dictionary=False, write_statistics=False)


def _load(path: Path) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            cells = file.metadata.num_rows * file.metadata.num_columns
            if cells > min(MAX_VALUES, _MAX_VALUES_PER_BYTE * path.stat().st_size):
                raise ValueError(f"it claims {cells:,} cells; save it in smaller parts")
            return file.read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is cut short or damaged ({error})") from None


def _rows(table: pa.Table) -> Iterator[Row]:
    yield table.column_names
    yield from zip(*map(_cells, table.columns), strict=True)


def _is_numeric(column: Any) -> bool:
    return bool(pa.types.is_floating(column.type) or pa.types.is_integer(column.type))


def _cells(column: Any) -> list[Cell]:
    cells = column.to_pylist()
    return ["" if cell is None else cell if type(cell) is float else str(cell) for cell in cells]
