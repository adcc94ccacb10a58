"""SQL over an archive that may be being written."""

import glob
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import count, islice
from pathlib import Path
from typing import Any, Self

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from spectraline_data.archive import layout, views
from spectraline_data.archive.layout import Part
from spectraline_data.archive.tables import SCHEMAS, with_partitions
from spectraline_schemas.errors import InputError

type Parameters = Sequence[Any] | Mapping[str, Any] | None

RETRIES = 5
_DONE = "SELECT true AS done"
"""The answer to a statement that has none."""
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    # It would keep in memory every spectrum that a query has read.
    "enable_external_file_cache": False,
}


class Archive:
    """Every query sees the archive as it is at that moment. Use one from one thread at a time."""

    def __init__(self, address: str | os.PathLike[str]) -> None:
        self.folder = Path(address).expanduser().resolve()
        if (marker := self._open(os.fspath(address))) is None:
            raise InputError(
                f"There is no archive in {address}; give the folder that the line file's "
                "`archive` names."
            )
        layout.check_format(marker, address)
        spill = Path(tempfile.gettempdir(), f"spectraline-{os.urandom(8).hex()}")
        self.connection = duckdb.connect(config=_CONFIG | {"temp_directory": str(spill)})
        self.connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        self._listed: dict[str, list[Part]] = {}
        self._defined: set[str] = set()
        self._frozen = False

    def sql(self, query: str, parameters: Parameters = None) -> duckdb.DuckDBPyRelation:
        """The answer, to be taken with `.df()`, `.pl()`, `.fetchall()` or `.show()`."""
        return self.connection.from_arrow(self.table(query, parameters))

    def table(self, query: str, parameters: Parameters = None) -> pa.Table:
        """The answer as an Arrow table."""
        return self._run(query, parameters, lambda result: result.to_arrow_table())

    def rows(self, query: str, parameters: Parameters = None) -> list[dict[str, Any]]:
        """The answer as one dictionary a row."""
        rows: list[dict[str, Any]] = self.table(query, parameters).to_pylist()
        return rows

    def batches(
        self, query: str, parameters: Parameters = None, rows: int = 2048
    ) -> Iterator[pa.RecordBatch]:
        """An answer of any size, in one batch or more. Ask nothing else until it has ended."""

        def begin(result: duckdb.DuckDBPyRelation) -> tuple[pa.RecordBatch, Iterator[Any]]:
            reader = result.to_arrow_reader(rows)
            first = list(islice(reader, 1)) or [pa.RecordBatch.from_pylist([], reader.schema)]
            return first[0], reader

        first, rest = self._run(query, parameters, begin)
        yield first
        with explained():
            yield from rest

    def refresh(self, query: str = "") -> None:
        """Bring the views that a query needs up to date; without a query, all of them."""
        words = views.words_behind(query)
        # Against the order of writing, so that a listed spectrum's axis is listed too.
        for table in reversed(SCHEMAS):
            if f"stored_{table}" in words and not (self._frozen and table in self._listed):
                self._attach(table)
        for name, definition in views.DEFINITIONS.items():
            if name in words and (name == views.AXIS_LIST or name not in self._defined):
                self.connection.execute(definition)
                self._defined.add(name)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Let several queries see the same rows of each table."""
        self._listed.clear()
        self._frozen = True
        try:
            yield
        finally:
            self._frozen = False

    def parts(self, table: str) -> list[Part]:
        """The files that now hold each of a table's rows once."""
        return layout.current_parts(self.folder, table)

    def open(self, part: Part) -> pq.ParquetFile:
        return pq.ParquetFile(self.folder / part.key, memory_map=True)

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run[T](
        self, query: str, parameters: Parameters, fetch: Callable[[duckdb.DuckDBPyRelation], T]
    ) -> T:
        attempts = count()
        with explained():
            while True:
                try:
                    self.refresh(query)
                    result = self.connection.sql(quote_references(query), params=parameters)
                    return fetch(self.connection.sql(_DONE) if result is None else result)
                except (duckdb.Error, OSError) as error:
                    # A file can be sealed, or expire, between the listing and the reading.
                    if ".parquet" not in str(error) or next(attempts) == RETRIES:
                        raise
                    self._listed.clear()

    def _attach(self, table: str) -> None:
        parts = self.parts(table)
        if parts == self._listed.get(table):
            return
        if parts:
            source = self._source(table, parts)
        else:
            source = f"no_{table}"
            self.connection.register(source, pa.Table.from_batches([], with_partitions(table)))
        columns = ", ".join(f'"{name}"' for name in SCHEMAS[table].names)
        # A column called `day` would get in the way of every `time::DATE AS day`.
        self.connection.execute(f"""
            CREATE OR REPLACE VIEW stored_{table} AS
            SELECT line, {columns}, day AS file_day FROM {source}""")
        self._listed[table] = parts

    def _open(self, address: str) -> bytes | None:
        marker = self.folder / layout.MARKER
        return marker.read_bytes() if marker.is_file() else None

    def _source(self, table: str, parts: list[Part]) -> str:
        root = glob.escape(str(self.folder))
        files = ", ".join(literal(f"{root}/{part.key}") for part in parts)
        return f"""read_parquet([{files}], hive_partitioning = true,
            hive_types_autocast = false, hive_types = {{line: VARCHAR, day: DATE}})"""


def open_archive(folder: str | os.PathLike[str] = "archive") -> Archive:
    """Open an archive's folder, or its `s3://` address, for questions in SQL.

    >>> open_archive("archive").sql("SELECT grade, count(*) FROM items GROUP BY grade").df()
    """
    if layout.in_bucket(folder):
        from spectraline_data.archive.bucket import BucketArchive

        return BucketArchive(folder)
    return Archive(folder)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def condition(where: str | None) -> str:
    """A user's filter, ready to be one term of a WHERE clause."""
    where = (where or "").strip().rstrip(";")
    return f"({where}\n)" if where else "true"


def around(*moments: date) -> str:
    """A term that opens only the files from the day before the first to the day after the last."""
    return f"file_day BETWEEN '{min(moments):%F}'::DATE - 1 AND '{max(moments):%F}'::DATE + 1"


def quote_references(query: str) -> str:
    """SQL reserves the word, but here it is the name of a view."""
    text, word = query.encode(), b"references"
    if word not in text.lower():
        return query
    for start, kind in reversed(duckdb.tokenize(query)):
        if kind == duckdb.token_type.keyword and text[start : start + len(word)].lower() == word:
            text = b'%b"%b"%b' % (text[:start], word, text[start + len(word) :])
    return text.decode()


@contextmanager
def explained() -> Iterator[None]:
    """Turn a failure to answer into one message."""
    try:
        yield
    except duckdb.CatalogException as error:
        first_line = str(error).partition("\n")[0]
        if "Table with name" not in first_line:
            raise InputError(f"The query failed. {error}") from None
        names = ", ".join(views.VIEWS)
        raise InputError(f"The query failed. {first_line} The views are: {names}.") from None
    except (duckdb.Error, pa.ArrowInvalid, OSError) as error:
        hint = "\nText goes in 'single' quotes. DESCRIBE items lists a view's columns."
        is_unknown = "Referenced column" in str(error)
        raise InputError(f"The query failed. {error}{hint if is_unknown else ''}") from None
