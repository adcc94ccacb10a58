"""Lab sheets: reference values by sample id."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from spectraline_data.formats.cells import DecimalMark, folded, number, text
from spectraline_data.formats.headings import find_bands
from spectraline_data.formats.kinds import identify, refusing
from spectraline_data.formats.labels import count_samples, id_rank, read_labels
from spectraline_data.formats.layout import HEAD_ROWS, Row, filled
from spectraline_data.formats.table import table_mark

FEWEST_BANDS = 8
"""Fewer headings, such as A260, A280 and A320, may be the lab's own results."""


@dataclass(frozen=True, eq=False)
class LabSheet:
    """What the lab measured."""

    ids: list[str]
    columns: dict[str, NDArray[Any]]
    """Float64 with NaN for a gap, or `str` objects with ""."""
    id_heading: str
    source: str
    notes: list[str]
    """What was left out or respelled."""


def read_lab(path: Path) -> LabSheet:
    """Read a text table, a workbook or a Parquet file that has a row a sample."""
    with refusing(path, "a lab sheet"):
        match identify(path).module:
            case "xlsx":
                from spectraline_data.formats.xlsx import worksheets

                return _from_workbook(path, worksheets(path))
            case "parquet":
                from spectraline_data.formats.parquet import rows

                return lab_sheet(str(path), rows(path))
            case _:
                from spectraline_data.formats.delimited import split

                table = split(path.read_bytes())
                return lab_sheet(str(path), table.rows(), table.usual_mark)


def has_id_heading(rows: list[Row]) -> bool:
    """Whether a table names its id column."""
    return _id_header(rows) is not None


def lab_sheet(source: str, table: Iterable[Row], usual_mark: DecimalMark = None) -> LabSheet:
    """Read the rows below any title. Without a heading such as `sample_id`, ids come first."""
    rows = list(table)
    if (start := _id_header(rows)) is None:
        start = _first_header(rows)
    headings = list(rows[start])
    if not any(id_rank(heading) is not None for heading in headings):
        if all(number(heading, ".") is not None for heading in headings[1:] if heading):
            raise ValueError("it has no headings; add a first row such as `sample_id,fat`")
        first = min(next(i for i, c in enumerate(row) if c) for row in rows[start:] if any(row))
        headings[first] = "sample_id"

    body = []
    for line, row in enumerate(rows[start + 1 :], start + 2):
        if any(map(text, row[len(headings) :])):
            raise ValueError(
                f"row {line} has more cells than there are headings; "
                "put quotes around a cell that holds a separator, such as a decimal comma"
            )
        if any(text(cell).strip("`") for cell in row) and row != rows[start]:
            body.append([*row, *[""] * len(headings)][: len(headings)])
    id_place = min((r, i) for i, h in enumerate(headings) if (r := id_rank(h)) is not None)[1]
    named = [
        row
        for row in body[: count_samples([[r[id_place], *r] for r in body])]
        if text(row[id_place])
    ]
    if not named:
        raise ValueError("it has no row with a sample id")
    mark = table_mark(rows[start:], usual_mark)
    bands = find_bands(tuple(headings), mark, "")
    spectrum = set(bands.places.tolist()) if bands and len(bands.places) >= FEWEST_BANDS else set()
    kept = [place for place in range(len(headings)) if place not in spectrum]
    labels = read_labels([headings[i] for i in kept], [[r[i] for i in kept] for r in named], mark)
    notes = labels.notes
    if spectrum:
        notes.append(f"Left out {len(spectrum):,} columns that are a spectrum's bands.")
    if len(named) < len(body):
        notes.append(f"Left out {len(body) - len(named):,} rows of totals or without a sample id.")
    notes = [f"{source}: {note}" for note in notes]
    return LabSheet(labels.ids or [], labels.columns, text(rows[start][id_place]), source, notes)


def _id_header(rows: list[Row]) -> int | None:
    """The widest row that heads an id column; a title such as `Name: Ann` is narrower."""
    found = [
        (-filled(row), min(ranks), index)
        for index, row in enumerate(rows[:HEAD_ROWS])
        if filled(row) > 1 and (ranks := [r for c in row[:50] if (r := id_rank(c)) is not None])
    ]
    return min(found)[2] if found else None


def _first_header(rows: list[Row]) -> int:
    """The row of words that starts a block of numbers, or else the first full row."""
    least = max(1, max(map(filled, rows), default=0) / 2)
    full = [index for index, row in enumerate(rows[:HEAD_ROWS]) if filled(row) > least]
    if not full:
        raise ValueError("it needs a column of sample ids and a column of values")
    numeric = {i for i in full if any(number(cell, ".") is not None for cell in rows[i])}
    starts = (i for i in full if i not in numeric and i - 1 not in full and i + 1 in numeric)
    return next(starts, full[0])


def _from_workbook(path: Path, sheets: dict[str, list[Row]]) -> LabSheet:
    tables = {name: rows for name, rows in sheets.items() if has_id_heading(rows)} or {
        name: rows for name, rows in sheets.items() if sum(filled(row) > 1 for row in rows) > 1
    }
    read = [lab_sheet(str(path), rows) for rows in tables.values() or [[]]]
    if len(read) == 1:
        return read[0]
    # Sheets with the same headings continue one another; others add columns.
    records: dict[str, dict[str, Any]] = {}
    for sheet in read:
        for row, name in enumerate(sheet.ids):
            record = records.setdefault(folded(name), {"sample_id": name})
            for heading, column in sheet.columns.items():
                if text(value := column[row]) and record.setdefault(heading, value) != value:
                    raise ValueError(
                        f"its sheets {', '.join(tables)} give {name} two values of {heading}; "
                        "save the right sheet in a file of its own"
                    )
    headings = list(dict.fromkeys(key for record in records.values() for key in record))
    merged = ([record.get(key, "") for key in headings] for record in records.values())
    whole = lab_sheet(str(path), [headings, *merged])
    notes = dict.fromkeys(note for sheet in (*read, whole) for note in sheet.notes)
    return replace(whole, notes=list(notes))
