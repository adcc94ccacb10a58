"""The columns of a table that are not bands: ids, groups and lab values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_data.formats.cells import (
    Cell,
    DecimalMark,
    folded,
    one_spelling,
    text,
    typed_column,
)

ID_HEADINGS = (
    *("sampleid", "id", "samplename", "sampleno", "samplenr", "samplenumber", "samplecode"),
    *("sample", "samples", "name", "filename", "file", "probe", "muestra", "échantillon"),
)
"""In order of preference, without case, spaces or punctuation."""

_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|count|mean|average|avg|median|min|max|variance"
    r"|r?sd|std|st(d|andard)?\W{0,2}dev[a-z.]*|% ?(cv|rsd)|(cv|rsd) ?\(?%\)?):?"
)
_EXTREME = re.compile(r"(minimum|maximum):?")
"""These may also name treatments, and count as totals only below one."""
_WORDY = re.compile(r"\D+|(25|50|75) ?%")
"""What may lie among totals: no numbered id, and no row without a name."""
_NUMERIC = re.compile(r"[+−-]?[\d '’.,]+(e[+-]?\d+)?%?", re.IGNORECASE)
_UNNAMED = re.compile(r"(unnamed: \d+|__index_level_\d+__)?")


@dataclass(frozen=True, eq=False)
class Labels:
    """What a table says of its samples."""

    ids: list[str] | None
    id_heading: str
    columns: dict[str, NDArray[Any]]
    notes: list[str]


def id_rank(heading: Cell) -> int | None:
    """0 for the surest heading of an id column, more for others, None for any other heading."""
    key = re.sub(r"[\W_]", "", folded(heading))
    return ID_HEADINGS.index(key) if key in ID_HEADINGS else None


def count_samples(rows: Sequence[Sequence[Cell]]) -> int:
    """How many rows there are above any totals and means at the foot of the table."""
    names = [next(filter(None, map(folded, row)), "") for row in rows[-100:]]
    count, lead = len(rows), 0
    for index in range(len(rows) - 1, max(len(rows) - len(names), 0), -1):
        # A word that other rows use too, such as "average", is a label.
        if (name := names.pop()) in names or not _WORDY.fullmatch(name):
            break
        is_known = _SUMMARY.fullmatch(name)
        lead += 1 if is_known else 0 if _EXTREME.fullmatch(name) else -1
        if is_known and lead > 0:  # Most words from here down are those of totals.
            count, lead = index, 0
    return count


def read_labels(
    headings: Sequence[Cell],
    rows: Sequence[Sequence[Cell]],
    mark: DecimalMark,
    guess_ids: bool = True,
) -> Labels:
    """Find the ids, and type the other columns. Without a heading to go by, ids come first."""
    names = [
        "" if _UNNAMED.fullmatch(folded(heading)) else " ".join(text(heading).split())
        for heading in headings
    ]
    table = [
        (name, cells)
        for name, cells in zip(names, zip(*rows, strict=True), strict=True)
        if name or any(map(text, cells))
    ]
    ids, id_heading, notes = None, "", []
    ranks = [(rank, i) for i, (name, _) in enumerate(table) if (rank := id_rank(name)) is not None]
    if ranks:
        id_heading, cells = table.pop(min(ranks)[1])
        ids = list(map(text, cells))
    elif table and guess_ids:
        name, cells = table[0]
        distinct = len(set(cells)) == len(cells)
        if not name or (distinct and typed_column(cells, mark).dtype == object):
            ids, id_heading = list(map(text, cells)), table.pop(0)[0]

    for name, cells in table[1:]:
        if not name:
            notes.append(f"Left out a column without a heading, which begins {text(cells[0])!r}.")
    table = list(dict.fromkeys((name, cells) for name, cells in table if name))
    uses = Counter(folded(name) for name, _ in table)
    seen: Counter[str] = Counter()
    columns = {}
    for name, cells in table:
        column = typed_column(cells, mark)
        if column.dtype == object and (changes := one_spelling(column)):
            column = np.array([changes.get(label, label) for label in column], object)
            read_as = ", ".join(f"{rare!r} as {usual!r}" for rare, usual in changes.items())
            notes.append(f"Column {name!r}: read {read_as}.")
        if column.dtype == object and (words := _stray_words(column)):
            notes.append(f"{name} has text among its numbers: {', '.join(map(repr, words[:5]))}.")
        # Neither of two columns with one heading answers to it, so neither is used by mistake.
        seen[key := folded(name)] += 1
        columns[f"{name} ({seen[key]})" if uses[key] > 1 else name] = column
    return Labels(ids, id_heading, columns, notes)


def _stray_words(column: NDArray[Any]) -> list[str]:
    """The cells, such as `<0.1`, that turn a column of mostly numbers into text."""
    filled = list(filter(None, column))
    words = [cell for cell in filled if not _NUMERIC.fullmatch(cell)]
    return list(dict.fromkeys(words)) if 2 * len(words) < len(filled) else []
