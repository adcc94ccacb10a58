"""An answer as text."""

import base64
from collections.abc import Iterable
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

from spectraline_data.formats.csv_writer import guard


def write_json(stream: TextIO, batches: Iterable[pa.RecordBatch]) -> None:
    """One list of objects."""
    opening = "["
    for batch in filter(len, batches):
        keys = names(batch)
        objects = [dict(zip(keys, row, strict=True)) for row in rows(batch)]
        stream.write(opening + as_json(objects)[1:-1])
        opening = ",\n"
    stream.write("[]\n" if opening == "[" else "]\n")


def write_csv(stream: TextIO, batches: Iterable[pa.RecordBatch]) -> None:
    """Lists and structures become JSON, and no text becomes a spreadsheet's formula.

    Whole columns are converted at once, since an answer can have millions of rows.
    """
    for number, batch in enumerate(batches):
        if number == 0:
            print(
                ",".join(_text_cells(pa.array(names(batch), pa.string())).to_pylist()), file=stream
            )
        # A row of one empty cell must not look like no row.
        gap = '""' if batch.num_columns == 1 else ""
        cells = (_cells(column).fill_null(gap) for column in batch.columns)
        lines = pc.binary_join_element_wise(*cells, ",").to_pylist()
        stream.write("\n".join([*lines, ""]))


def names(batch: pa.RecordBatch) -> list[str]:
    """SQL lets columns share a name, and JSON does not."""
    unique: list[str] = []
    for name in batch.column_names:
        while name in unique:
            name += "_"
        unique.append(name)
    return unique


def rows(batch: pa.RecordBatch) -> list[tuple[Any, ...]]:
    return list(zip(*map(_values, batch.columns), strict=True))


def as_json(value: object) -> str:
    return to_json(value, inf_nan_mode="null", bytes_mode="base64", fallback=str).decode()


def _values(column: pa.Array) -> list[Any]:
    kind = column.type
    if pa.types.is_timestamp(kind):
        stamps = column.cast(pa.timestamp(kind.unit)).cast(pa.string())
        zone = "Z" if kind.tz else ""
        column = pc.binary_join_element_wise(pc.replace_substring(stamps, " ", "T"), zone, "")
    values: list[Any] = column.to_pylist()
    if pa.types.is_decimal(kind):
        return [v if v is None else (float if kind.scale else int)(v) for v in values]
    if pa.types.is_interval(kind):
        return [v and (v.months * 30 + v.days) * 86_400 + v.nanoseconds / 1e9 for v in values]
    return values


def _cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(column), None, column).cast(pa.string())
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
        return column.cast(pa.string())
    if pa.types.is_timestamp(kind):
        return column.cast(pa.timestamp(kind.unit)).cast(pa.string())
    if not pa.types.is_string(kind):
        column = pa.array(map(_text, _values(column)), pa.string())
    return _text_cells(column)


def _text(value: object) -> str | None:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, list | dict):
        return as_json(value)
    return None if value is None else str(value)


def _text_cells(column: pa.Array) -> pa.Array:
    odd = pc.match_substring_regex(column, r"""^[ '=+\-@]|[",;\t\r\n]""").fill_null(False)
    if not odd.true_count:
        return column
    quoted = ['"' + guard(text).replace('"', '""') + '"' for text in column.filter(odd).to_pylist()]
    return pc.replace_with_mask(column, odd, pa.array(quoted, pa.string()))
