"""SQL over an archive that may be being written."""

import glob
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import duckdb
import pyarrow as pa

from spectraline_data.archive import layout, views
from spectraline_data.archive.tables import SCHEMAS, TEXT
from spectraline_schemas.errors import InputError

type Parameters = Sequence[Any] | Mapping[str, Any] | None

ATTEMPTS = 5
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    # Unbounded, it would keep every spectrum that a query has read.
    "enable_external_file_cache": False,
}


class Archive:
    """Every query sees the archive as it is at that moment. Use one from one thread at a time."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        if not layout.is_archive(self.folder):
            raise InputError(
                f"There is no archive in {folder}; give the folder that the line file's "
                "`archive` names."
            )
        layout.check_format((self.folder / layout.MARKER).read_bytes(), folder)
        self.connection = duckdb.connect(config=_CONFIG)
        self.connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        self._listed: dict[str, list[layout.Part]] = {}
        self._defined: set[str] = set()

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

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run[T](
        self, query: str, parameters: Parameters, fetch: Callable[[duckdb.DuckDBPyConnection], T]
    ) -> T:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                self.refresh(query)
                return fetch(self.connection.execute(quote_references(query), parameters))
            except (duckdb.Error, OSError) as error:
                if attempt == ATTEMPTS or not self._overtaken():
                    raise InputError(f"The query failed. {error}") from None
        raise AssertionError

    def _overtaken(self) -> bool:
        """Whether a listed file has since been sealed or has expired."""
        gone = [
            table
            for table, parts in self._listed.items()
            if not all((self.folder / part.key).exists() for part in parts)
        ]
        for table in gone:
            del self._listed[table]
        return bool(gone)

    def refresh(self, query: str = "") -> None:
        """Bring the views that a query needs up to date; without a query, all."""
        words = views.words_behind(query)
        for table in SCHEMAS:
            if f"stored_{table}" in words:
                parts = layout.current_parts(self.folder, table)
                if parts != self._listed.get(table):
                    self._listed[table] = parts
                    source = self._source(table, parts)
                    self.connection.execute(f"CREATE OR REPLACE VIEW stored_{table} AS {source}")
        for name, definition in views.DEFINITIONS.items():
            if name in words and name not in self._defined:
                self.connection.execute(definition)
                self._defined.add(name)

    def _source(self, table: str, parts: list[layout.Part]) -> str:
        if not parts:
            empty = SCHEMAS[table].insert(0, pa.field("line", TEXT))
            self.connection.register(f"no_{table}", pa.Table.from_batches([], empty))
            return f"FROM no_{table}"
        root = glob.escape(str(self.folder))
        files = ", ".join(literal(f"{root}/{part.key}") for part in parts)
        columns = ", ".join(f'"{name}"' for name in SCHEMAS[table].names)
        return f"""SELECT line, {columns} FROM read_parquet(
            [{files}], hive_partitioning = true, hive_types_autocast = false)"""


def open_archive(folder: str | os.PathLike[str] = "archive") -> Archive:
    """Open an archive for questions in SQL.

    >>> open_archive("archive").sql("SELECT grade, count(*) FROM items GROUP BY grade").df()
    """
    return Archive(folder)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def quote_references(query: str) -> str:
    """SQL reserves the word, but here it is the name of a view."""
    text, word = query.encode(), b"references"
    if word not in text.lower():
        return query
    for start, kind in reversed(duckdb.tokenize(query)):
        if kind == duckdb.token_type.keyword and text[start : start + len(word)].lower() == word:
            text = b'%b"%b"%b' % (text[:start], word, text[start + len(word) :])
    return text.decode()
