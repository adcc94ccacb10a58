"""The process behind `safe_query`: a request on standard input, the answer on standard output."""

import glob
import json
import os
import resource
import signal
import sys
from typing import Any

import duckdb

from spectraline_data.archive import output, views
from spectraline_data.archive.reader import Archive, quote_references
from spectraline_data.arrow import do_without_pandas
from spectraline_schemas.errors import InputError

MAX_ANSWER_BYTES = 8 << 20
QUERY_MEMORY = "512MB"
PROCESS_BYTES = 3 << 30
"""Some of what DuckDB allocates escapes its own limit."""
# Other table functions read files, run further SQL or change settings.
TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree"}
TABLE_FUNCTIONS |= views.TABLE_MACROS.keys()


def answer(folder: str, query: str, max_rows: int) -> dict[str, Any]:
    archive = Archive(folder)
    connection = archive.connection
    connection.execute(f"SET threads = 1; SET memory_limit = '{QUERY_MEMORY}'")
    connection.execute("SET temp_directory = ''; SET autoload_known_extensions = false")
    roots = {str(archive.folder), glob.escape(str(archive.folder))}
    stages = [f"{root}/{stage}/" for root in roots for stage in ("recent", "sealed")]
    connection.execute("SET allowed_directories = ?", [stages])
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    _check(connection, quote_references(query))
    columns, rows, size = list[str](), list[tuple[Any, ...]](), 0
    for batch in archive.batches(query, rows=64):
        columns, size = output.names(batch), size + batch.nbytes
        if size <= MAX_ANSWER_BYTES:
            rows += output.rows(batch)
        if size > MAX_ANSWER_BYTES or len(rows) > max_rows:
            if not rows:
                raise InputError("The rows are too large to show; ask for fewer or smaller ones.")
            return {"columns": columns, "rows": rows[:max_rows], "truncated": True}
    return {"columns": columns, "rows": rows, "truncated": False}


def _check(connection: duckdb.DuckDBPyConnection, query: str) -> None:
    refusal = InputError(
        "Only one SELECT over the archive's views can run here; for more, use `spectraline sql`."
    )

    def inspect(node: dict[str, Any]) -> dict[str, Any]:
        kind = node.get("type")
        if kind == "TABLE_FUNCTION":
            if node["function"].get("function_name", "").lower() not in TABLE_FUNCTIONS:
                raise refusal
        elif isinstance(kind, str) and kind.endswith("_QUERY_NODE"):  # A change inside a WITH.
            raise refusal
        return node

    [(text,)] = connection.execute("SELECT json_serialize_sql(?::VARCHAR)", [query]).fetchall()
    tree = json.loads(text, object_hook=inspect)
    if tree["error"] and tree["error_type"] == "parser":
        raise InputError(f"The query is not valid SQL: {tree['error_message']}")
    if tree["error"] or len(tree["statements"]) != 1:
        raise refusal


def main() -> None:
    folder, query, max_rows, timeout_s = json.load(sys.stdin)
    do_without_pandas()
    os.nice(10)
    resource.setrlimit(resource.RLIMIT_DATA, (PROCESS_BYTES, PROCESS_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.setitimer(signal.ITIMER_REAL, timeout_s)  # Unhandled, it ends the process.
    try:
        result = answer(folder, query, max_rows)
    except InputError as error:
        result = {"error": str(error)[:2000]}
    except (duckdb.Error, RecursionError, UnicodeError, OverflowError) as error:
        result = {"error": f"The query failed. {error!s:.2000}"}
    print(output.as_json(result), flush=True)
    os._exit(0)  # A query that was cut short need not be wound up.


if __name__ == "__main__":
    main()
