"""Large, regular tables of one spectrum a row, parsed by Arrow on every core."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from spectraline_data.formats.cells import GAPS
from spectraline_data.formats.delimited import check_ending, decode, split
from spectraline_data.formats.layout import HEAD_ROWS, find_layout
from spectraline_data.formats.table import Header, finish_table, table_mark
from spectraline_schemas.spectra import Floats, Spectra

HEAD_BYTES = 1 << 20
BLOCK_BYTES = 8 << 20
MAX_THREADS = 8


def read_large(path: Path) -> Spectra | None:
    """The spectra, or None if the file has anything odd that the general reader must judge."""
    with path.open("rb") as file:
        lines = file.readlines(HEAD_BYTES)
    if len(lines) < 4 or b"\0" in lines[0]:
        return None
    start = split(b"".join(lines))
    head = list(islice(start.rows(), HEAD_ROWS))
    mark = table_mark(head, start.usual_mark)
    layout = find_layout(head, mark)
    above = b"".join(lines[: layout.index + 1])
    if not layout.across or any(line.count(b'"') % 2 for line in above.splitlines()):
        return None
    header = Header(head[layout.index], layout.bands, mark)
    names = [str(place) for place in range(len(header.cells))]
    bands = [names[place] for place in header.bands.places]
    others = [names[place] for place in header.label_places]
    types = dict.fromkeys(bands, pa.float64()) | dict.fromkeys(others, pa.binary())
    gaps = [spelling for gap in GAPS for spelling in (gap, gap.upper())]
    options = {
        "read_options": csv.ReadOptions(
            column_names=names, use_threads=False, block_size=4 * BLOCK_BYTES
        ),
        "parse_options": csv.ParseOptions(delimiter=start.separator),
        "convert_options": csv.ConvertOptions(
            column_types=types, null_values=gaps, decimal_point=mark or "."
        ),
    }

    def parse(span: tuple[int, int]) -> tuple[Floats, list[list[bytes]]]:
        with pa.OSFile(str(path)) as file:
            block = file.read_at(span[1] - span[0], span[0])
        table = csv.read_csv(pa.BufferReader(block), **options)
        [batch] = table.select(bands).combine_chunks().to_batches()
        values = batch.to_tensor(null_to_nan=True).to_numpy()
        return values, [table[name].to_pylist() for name in others]

    try:
        with ThreadPoolExecutor(min(MAX_THREADS, os.process_cpu_count() or 1)) as pool:
            blocks = list(pool.map(parse, _spans(path, len(above))))
    except ValueError:  # Arrow's complaints name no row that a user could find.
        return None
    values = np.concatenate([values for values, _ in blocks])
    cells = [cell for _, columns in blocks for row in zip(*columns, strict=True) for cell in row]
    del blocks
    texts = decode(b"\n".join(cells)).split("\n") if cells else []
    if len(texts) != len(cells) or any(cell.startswith(' "') for cell in texts):
        return None
    rows = [texts[i * len(others) : (i + 1) * len(others)] for i in range(len(values))]

    # Rows without a spectrum, and headings repeated where files were joined.
    suspects = np.isnan(values[:, 0]) | (values[:, 0] == header.bands.positions[0])
    odd = [
        i
        for i in np.flatnonzero(suspects)
        if np.isnan(values[i]).all() or (values[i] == header.bands.positions).all()
    ]
    if any(any(rows[i]) for i in odd):
        return None
    if odd:
        values = np.delete(values, odd, axis=0)
        rows = [rows[i] for i in np.delete(np.arange(len(rows)), odd)]
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - HEAD_BYTES))
        check_ending(file.read().decode("latin-1"))
    return finish_table(path, header, rows, values)


def _spans(path: Path, start: int) -> Iterator[tuple[int, int]]:
    """Byte ranges that end with a line."""
    size = path.stat().st_size
    with path.open("rb") as file:
        while start < size:
            file.seek(start + BLOCK_BYTES)
            end = min(size, start + BLOCK_BYTES + len(file.readline()))
            yield start, end
            start = end
