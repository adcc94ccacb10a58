"""Spectra from a grid of cells, whether a text file or a worksheet held it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAliasType, get_args

import numpy as np
from numpy.typing import NDArray

from spectraline_data.formats.assemble import assemble, sample_name
from spectraline_data.formats.cells import (
    Cell,
    DecimalMark,
    decimal_mark,
    folded,
    is_gap,
    number,
    text,
)
from spectraline_data.formats.columns import Turned, turn
from spectraline_data.formats.csv_writer import group_heading
from spectraline_data.formats.headings import FEWEST_OF_A_FAMILY, NEAREST, Bands
from spectraline_data.formats.labels import count_samples, read_labels
from spectraline_data.formats.layout import (
    AXIS_HEADING,
    HEAD_ROWS,
    Row,
    bands_in,
    caption,
    filled,
    find_layout,
    pick,
    ragged,
)
from spectraline_schemas.spectra import AxisUnit, Floats, Quantity, Spectra

_AXIS_WORD = re.compile(f"pixel|channel|{AXIS_HEADING.pattern}")


@dataclass(frozen=True, eq=False)
class Header:
    """The headings of a table that has one spectrum a row."""

    cells: Row
    bands: Bands
    mark: DecimalMark

    @cached_property
    def band_columns(self) -> slice | NDArray[np.intp]:
        """Where the bands are: as a slice, which copies nothing, if they lie side by side."""
        places = self.bands.places
        return slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places

    @cached_property
    def label_places(self) -> list[int]:
        """Where the columns are that are not bands."""
        return sorted(set(range(len(self.cells))).difference(self.bands.places.tolist()))


def table_mark(head: Sequence[Row], usual: DecimalMark) -> DecimalMark:
    """The decimal mark of a table's values, or `usual` if they do not show it."""
    rows = [row for row in head if filled(row) > 1][1:]
    sample = (row[:: 1 + len(row) // 20] for row in rows[:: 1 + len(rows) // 12])
    return decimal_mark(chain(*sample)) or decimal_mark(islice(chain(*rows), 20_000)) or usual


def read_table(path: Path, rows: Iterable[Row], usual_mark: DecimalMark = None) -> Spectra:
    """Read spectra in rows or in columns, below any title and above any totals."""
    rest = iter(rows)
    head = list(islice(rest, HEAD_ROWS))
    mark = table_mark(head, usual_mark)
    layout = find_layout(head, mark)
    if not layout.across:
        turned = turn([*head, *rest], layout.index, mark)
        header = Header(turned.headings, turned.bands, mark)
        return _read_body(path, header, turned.spectra.items(), turned)
    header = Header(head[layout.index], layout.bands, mark)
    body = enumerate(chain(head[layout.index + 1 :], rest), layout.index + 2)
    return _read_body(path, header, body)


def _read_body(
    path: Path, header: Header, body: Iterable[tuple[int, Row]], turned: Turned | None = None
) -> Spectra:
    labels, values, notes = read_rows(header, body, "column" if turned else "row")
    return finish_table(path, header, labels, np.array(values), notes, turned)


def read_rows(
    header: Header, body: Iterable[tuple[int, Row]], noun: str = "row", *, is_top: bool = True
) -> tuple[list[Row], list[Floats], list[str]]:
    """From numbered rows: each spectrum's other cells, its values, and notes on the rest."""
    width, places = len(header.cells), header.label_places
    first, last = header.bands.places[[0, -1]]
    labels, values, notes = list[Row](), list[Floats](), list[str]()
    for line, row in body:
        if len(row) != width:
            if any(map(text, row[width:])) or (len(row) <= last and any(map(text, row[first:]))):
                raise ValueError(ragged(f"{noun} {line}", len(row), width))
            row = [*row[:width], *[""] * (width - len(row))]
        cells, own = pick(row, header.bands), [row[place] for place in places]
        if not any(map(text, cells)) and sum(text(cell) != "" for cell in own) < 2:
            if words := "".join(map(text, own)).strip("`"):
                notes.append(f"Left out {noun} {line} ({words[:60]!r}), which has no spectrum.")
            continue
        if row == header.cells or (is_top and not values and _are_units(row[0], cells)):
            continue
        if any(_holds_rows(cell, width) for cell in own):
            raise ValueError(f"a quotation mark in {noun} {line} is never closed; remove it")
        labels.append(own)
        values.append(_floats(cells, header, f"{noun} {line}"))
    return labels, values, notes


def finish_table(
    path: Path,
    header: Header,
    label_rows: Sequence[Row],
    values: Floats,
    notes: Sequence[str] = (),
    turned: Turned | None = None,
) -> Spectra:
    """Spectra from a table's band values and the rows of its other cells."""
    if not len(values):
        raise ValueError("it has headings but no spectra")
    bands, places, notes = header.bands, header.label_places, list(notes)
    if (count := count_samples(label_rows)) < len(values):
        notes.append(f"Left out the totals or means after sample {count:,}.")
        label_rows, values = label_rows[:count], values[:count]
    headings = [header.cells[place] for place in places]
    if turned:
        label_rows, values = _without_repeated_axes(label_rows, values, bands)
    elif repeats := _repeated_headings(headings, label_rows, values, bands):
        label_rows = [row for index, row in enumerate(label_rows) if index not in repeats]
        values = np.delete(values, list(repeats), axis=0)
    for stray in filter(header.cells.__getitem__, bands.strays):
        _check_stray(
            header.cells[stray], [row[places.index(stray)] for row in label_rows], values, header
        )
        notes.append(f"Took {text(header.cells[stray])!r} as a lab column, not as a band.")
    if (rest := bands_in(headings, header.mark)) and len(rest.places) >= FEWEST_OF_A_FAMILY:
        notes.append(f"Took columns like {bands.label!r} as the bands, and not {rest.label!r}.")
    labels = read_labels(headings, label_rows, header.mark, guess_ids=not turned)
    x_label = f"{turned.x_label if turned else caption(header.cells)} {bands.label}"
    ids = labels.ids
    if ids:
        ids = [name or f"{sample_name(path)}_{n}" for n, name in enumerate(ids, 1)]
    spelt = {folded(name): name for name in labels.columns}
    quantity = _stated(labels.columns, spelt.get("quantity", ""), Quantity)
    spectra = assemble(
        path,
        bands.positions,
        values,
        x_label=_stated(labels.columns, spelt.get("axis_unit", ""), AxisUnit) or x_label,
        y_label=f"{x_label} {turned.y_label}" if turned else x_label,
        ids=ids,
        columns=labels.columns,
        id_heading=labels.id_heading,
        notes=[f"{path}: {note}" for note in notes + labels.notes],
        group=group_heading(labels.columns),
    )
    return replace(spectra, quantity=quantity) if quantity else spectra


def _stated(columns: dict[str, NDArray[Any]], heading: str, choices: TypeAliasType) -> Any:
    """Take out a column such as `quantity`, if it gives one of `choices` for the whole table."""
    found = set(map(folded, columns.get(heading, ())))
    if not found or not found <= set(get_args(choices.__value__)):
        return None
    if len(found) > 1:
        raise ValueError(f"it mixes {' and '.join(sorted(found))}; save each in its own file")
    del columns[heading]
    return found.pop()


def _floats(cells: Row, header: Header, where: str) -> Floats:
    try:
        if header.mark != ",":
            return np.array(cells, float)
        if "." not in (joined := "\t".join(map(str, cells))):
            return np.array(joined.replace(",", ".").split("\t"), float).reshape(len(cells))
    except ValueError:
        pass
    values = np.full(len(cells), np.nan)
    for i, cell in enumerate(cells):
        if (value := number(cell, header.mark)) is not None:
            values[i] = value
        elif not is_gap(cell) and not folded(cell).lstrip("+-").startswith(("inf", "∞")):
            raise ValueError(
                f"{where} has {text(cell)[:40]!r} at band {header.bands.positions[i]:g}, "
                "where a number belongs; correct or empty that cell"
            )
    return values


def _are_units(first: Cell, cells: Row) -> bool:
    """Whether these are a second row of headings: words such as AU, or dashes beside no id."""
    if not text(first) and all(text(cell) in ("-", "–", "—") for cell in cells):
        return True
    return all(
        isinstance(cell, str) and not is_gap(cell) and number(cell.rstrip("% "), ".") is None
        for cell in cells
    )


def _holds_rows(cell: Cell, width: int) -> bool:
    return isinstance(cell, str) and "\n" in cell and max(map(cell.count, ",;\t|")) >= width - 1


def _repeated_headings(
    headings: Row, label_rows: Sequence[Row], values: Floats, bands: Bands
) -> set[int]:
    """The rows that head another table pasted below. Its columns must be the same."""
    names, repeats = list(map(folded, headings)), set()
    if len(values) > 1 and _restates_axis(label_rows[0], names, values[0], bands):
        repeats.add(0)
    steps = np.diff(values[:, :8])
    in_order = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    for row in np.flatnonzero(
        in_order & (values[:, 0] >= min(NEAREST, bands.positions[0]))
    ).tolist():
        labels = list(map(folded, label_rows[row]))
        same_bands = np.abs(values[row] / bands.positions - 1).max() < 1e-4
        named = any(labels) and set(labels) <= set(names)
        if row in repeats or (same_bands and labels == names):
            repeats.add(int(row))
        elif same_bands or (named and (axis := bands_in(values[row].tolist(), ".")) and axis.even):
            raise ValueError(
                f"another table with other columns begins after its spectrum {row:,}; "
                "save each table in a file of its own"
            )
    return repeats


def _restates_axis(labels: Row, names: list[str], values: Floats, bands: Bands) -> bool:
    """Whether a row without an id numbers the pixels, or gives the bands in the other unit."""
    words = [word for word in map(folded, labels) if word and word not in names]
    if len(values) < FEWEST_OF_A_FAMILY or not all(map(_AXIS_WORD.search, words)):
        return False
    is_other_unit = (np.abs(values * bands.positions / 1e7 - 1) < 2e-3).all()
    return bool(is_other_unit or (np.abs(np.diff(values)) == 1).all())


def _without_repeated_axes(
    label_rows: Sequence[Row], values: Floats, bands: Bands
) -> tuple[Sequence[Row], Floats]:
    """Some programs write the wavelengths again before each spectrum."""
    keep = ~(np.abs(values / bands.positions - 1) < 1e-4).all(axis=1)
    rows = [row for row, kept in zip(label_rows, keep, strict=True) if kept]
    if any(folded(cell).startswith("wave") for row in rows for cell in row):
        raise ValueError("it has several different columns of wavelengths; save each apart")
    return rows, values[keep]


def _check_stray(heading: Cell, cells: Row, values: Floats, header: Header) -> None:
    """A numeric heading apart from the bands is a lab column if its values are unlike theirs."""
    own = np.array([number(cell, header.mark or ".") for cell in cells], float)
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    margin = (high - low) / 2
    if np.mean((own >= low - margin) & (own <= high + margin)) > 0.9:
        raise ValueError(
            f"the heading {text(heading)!r} stands apart from the other bands; give it a name if "
            f"it is a lab value or an id, or its unit ({text(heading)} nm) if it is a band"
        )
