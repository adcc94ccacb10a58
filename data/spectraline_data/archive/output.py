"""An answer as text."""

import base64
from typing import Any, TextIO

import pyarrow as pa
from pydantic_core import to_json

from spectraline_data.formats.csv_writer import write_csv


def write_json(stream: TextIO, answer: pa.Table) -> None:
    """A list of objects, one a line."""
    separator = "["
    for batch in answer.to_batches(1024):
        for row in zip(*map(_values, batch.columns), strict=True):
            stream.write(separator + _json(dict(zip(_names(answer), row, strict=True))))
            separator = ",\n "
    stream.write("[]\n" if separator == "[" else "]\n")


def write_table_csv(stream: TextIO, answer: pa.Table) -> None:
    """Lists and structures become JSON."""
    write_csv(stream, dict.fromkeys(_names(answer), ()))
    for batch in answer.to_batches(1024):
        cells = ([*map(_cell, _values(column))] for column in batch.columns)
        write_csv(stream, dict(zip(_names(answer), cells, strict=True)), header=False)


def _names(answer: pa.Table) -> list[str]:
    return list(answer.column_names)


def _values(column: pa.Array) -> list[Any]:
    if pa.types.is_decimal(column.type):
        return [
            v if v is None else (float if column.type.scale else int)(v) for v in column.to_pylist()
        ]
    return list(column.to_pylist())


def _json(value: object) -> str:
    return to_json(value, inf_nan_mode="null", bytes_mode="base64").decode()


def _cell(value: object) -> object:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return _json(value) if isinstance(value, list | dict) else value
