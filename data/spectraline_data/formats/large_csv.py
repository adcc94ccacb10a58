"""Large tables of one spectrum a row, parsed on several cores."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np

from spectraline_data.formats.delimited import check_ending, split
from spectraline_data.formats.layout import HEAD_ROWS, Row, find_layout
from spectraline_data.formats.spans import Body, whole_lines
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
        ending = file.read().decode("latin-1")
    if len(lines) < 4 or b"\0" in lines[0]:
        return None
    start = split(beginning := b"".join(lines))
    head = list(islice(start.rows(), HEAD_ROWS))
    mark = table_mark(head, start.usual_mark)
    layout = find_layout(head, mark)
    above = beginning.splitlines(keepends=True)[: layout.index + 1]
    is_cut_short = 0 < ending.rpartition("\n")[2].count(start.separator) < len(layout.bands.places)
    if not layout.across or is_cut_short or any(line.count(b'"') % 2 for line in above):
        return None
    header = Header(head[layout.index], layout.bands, mark)
    try:
        parsed = _parse(Body(path, header, start.separator, sum(map(len, above)), len(above) + 1))
    except ValueError:
        return None
    check_ending(ending)
    return finish_table(path, header, *parsed)


def _parse(body: Body) -> tuple[list[Row], Floats, list[str]]:
    """Each spectrum's other cells, the band values, and notes on what is left out."""
    threads = min(MAX_THREADS, os.process_cpu_count() or 1)
    size, n_bands = body.path.stat().st_size, len(body.header.bands.places)
    step = size // (threads * (1 + size // (threads * BLOCK_BYTES)))
    with body.path.open("rb") as file:
        spans = list(whole_lines(file, range(body.start, size), step))
    labels, notes = list[Row](), list[str]()
    with ThreadPoolExecutor(threads) as pool:
        edges = np.cumsum([0, *pool.map(body.count_lines, spans)]).tolist()
        if edges[-1] * n_bands > size:
            raise ValueError("most of its lines are too short for a spectrum")
        values = np.empty((edges[-1], n_bands))
        results = pool.map(
            body.parse, spans, edges, np.split(values, edges[1:-1]), buffersize=threads + 1
        )
        for first, (rows, remarks) in zip(edges, results, strict=False):
            if first > len(labels):  # Some lines above held no spectrum.
                values[len(labels) : len(labels) + len(rows)] = values[first : first + len(rows)]
            labels += rows
            notes += remarks
    return labels, values[: len(labels)], notes
