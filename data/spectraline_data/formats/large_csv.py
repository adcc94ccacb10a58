"""Large, regular tables of one spectrum a row, parsed by Arrow on several cores."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from spectraline_data.formats.cells import GAPS
from spectraline_data.formats.delimited import check_ending, decode, split
from spectraline_data.formats.layout import HEAD_ROWS, find_layout
from spectraline_data.formats.plain_rows import parse_plain, pieces, whole_lines
from spectraline_data.formats.table import Header, finish_table, table_mark
from spectraline_schemas.spectra import Floats, Spectra

HEAD_BYTES = 1 << 18
HEAD_LINES = 24
"""More, so that a very wide table of one spectrum a column shows its wavelengths."""
BLOCK_BYTES = 24 << 20
"""Arrow spends some microseconds on each column of each block, so wide tables need big blocks."""
MAX_THREADS = 4


def read_large(path: Path) -> Spectra | None:
    """The spectra, or None if the file has anything odd that the general reader must judge."""
    with path.open("rb") as file:
        lines = [*file.readlines(HEAD_BYTES), *islice(file, HEAD_LINES)]
        file.seek(max(0, path.stat().st_size - HEAD_BYTES))
        ending = file.read()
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
    try:
        values, cells = _parse(path, len(above), header, start.separator)
    except ValueError:  # Arrow's complaints name no row that a user could find.
        return None
    texts = decode(b"\n".join(cells)).split("\n") if cells else []
    if len(texts) != len(cells) or any(cell.startswith(' "') for cell in texts):
        return None
    width = len(header.label_places)
    rows = [texts[row * width : (row + 1) * width] for row in range(len(values))]

    # Rows without a spectrum, and headings repeated where files were joined.
    positions = header.bands.positions
    suspects = np.flatnonzero(np.isnan(values[:, 0]) | (values[:, 0] == positions[0]))
    odd = [i for i in suspects if np.isnan(values[i]).all() or (values[i] == positions).all()]
    if any(any(rows[i]) for i in odd):
        return None
    if odd:
        values = np.delete(values, odd, axis=0)
        rows = [rows[i] for i in np.delete(np.arange(len(rows)), odd)]
    check_ending(ending.decode("latin-1"))
    return finish_table(path, header, rows, values)


def _parse(path: Path, start: int, header: Header, separator: str) -> tuple[Floats, list[bytes]]:
    """The band values from byte `start` on, and the other cells, row after row."""
    names = [str(place) for place in range(len(header.cells))]
    bands, others = header.bands.places.tolist(), header.label_places
    types = {names[place]: pa.float64() for place in bands}
    options = (
        csv.ReadOptions(column_names=names, use_threads=False, block_size=64 << 20),
        csv.ParseOptions(delimiter=separator),
        csv.ConvertOptions(
            column_types=types | {names[place]: pa.binary() for place in others},
            null_values=[spelling for gap in GAPS for spelling in (gap, gap.upper())],
            decimal_point=header.mark or ".",
        ),
    )

    def count_lines(span: range) -> int:
        with path.open("rb") as stream:
            texts = (np.frombuffer(piece, np.uint8) for piece in pieces(stream, span))
            return sum(int(np.count_nonzero(text == ord("\n"))) for text in texts)

    def parse(span: range, out: Floats) -> list[bytes]:
        with suppress(ValueError), path.open("rb") as stream:
            return parse_plain(stream, span, header, separator, out)
        with pa.memory_map(str(path)) as file:
            file.seek(span.start)
            table = csv.read_csv(pa.BufferReader(file.read_buffer(len(span))), *options)
        [batch] = table.select(bands).combine_chunks().to_batches()
        out[: len(table)] = batch.to_tensor(null_to_nan=True).to_numpy()
        out[len(table) :] = np.nan  # Arrow skips empty lines.
        rows = zip(*(table[place].to_pylist() for place in others), strict=True)
        return [cell for row in rows for cell in row] + [b""] * len(others) * len(out[len(table) :])

    threads = min(MAX_THREADS, os.process_cpu_count() or 1)
    spans = _spans(path, start, threads)
    with ThreadPoolExecutor(threads) as pool:
        ends = np.cumsum([0, *pool.map(count_lines, spans)])
        if ends[-1] * len(bands) > path.stat().st_size:
            raise ValueError("most of its lines are too short for a spectrum")
        values = np.empty((ends[-1], len(bands)))
        labels = pool.map(parse, spans, np.split(values, ends[1:-1]), buffersize=threads + 1)
        return values, [cell for cells in labels for cell in cells]


def _spans(path: Path, start: int, threads: int) -> list[range]:
    """Byte ranges that end with a line, and keep every thread equally busy."""
    size = path.stat().st_size
    step = size // (threads * (1 + size // (threads * BLOCK_BYTES)))
    with path.open("rb") as file:
        return list(whole_lines(file, range(start, size), step))
