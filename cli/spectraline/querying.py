"""SQL in a terminal: answers, and the interactive prompt."""

import shutil
import sys
from sqlite3 import complete_statement

import duckdb
import pyarrow as pa

from spectraline_data.archive import output, views
from spectraline_data.archive.reader import Archive, quote_references
from spectraline_data.archive.tables import SCHEMAS
from spectraline_schemas.errors import InputError

TABLE_ROWS = 10_000
TABLE_BYTES = 64 << 20
MACROS = ("at_nm", "mean_nm", "at_wavenumber", "wavelengths_nm", "mean_spectrum")
GREETING = f"""Views: {", ".join(views.VIEWS)}
Macros: at_nm(corrected, axis, 680), mean_nm(corrected, axis, 670, 690), mean_spectrum('LOT')
End a query with ; and see a view's columns with DESCRIBE items; Tab completes, Ctrl-D leaves."""


def ask(archive: Archive, text: str, form: str) -> None:
    """Print the answer to each statement."""
    try:
        statements = archive.connection.extract_statements(quote_references(text))
    except duckdb.Error as error:
        raise InputError(f"The query is not valid SQL. {error}") from None
    if not statements:
        raise InputError('The query is empty; try "SELECT count(*) FROM items".')
    for statement in statements:
        if statement.type.name in ("CREATE", "SET", "DROP", "COPY"):
            archive.table(statement.query)
        elif form == "table":
            _show(archive, statement.query)
        else:
            write = output.write_json if form == "json" else output.write_csv
            write(sys.stdout, archive.batches(statement.query))


def _show(archive: Archive, query: str) -> None:
    batches, rows, size, cut = [], 0, 0, False
    for batch in archive.batches(query):
        if cut := rows >= TABLE_ROWS or size >= TABLE_BYTES:
            break
        batches.append(batch.rename_columns(output.names(batch)))
        rows, size = rows + len(batch), size + batch.nbytes
    if batches[0].column_names == ["explain_key", "explain_value"]:
        print(*batches[0]["explain_value"].to_pylist())
        return
    on_screen = sys.stdout.isatty()
    archive.connection.from_arrow(pa.Table.from_batches(batches)).show(
        max_rows=100 if on_screen else rows + 1,
        max_width=shutil.get_terminal_size().columns if on_screen else 1000,
    )
    if cut:
        print(f"These are the first {rows:,} rows; --format csv gives all.", file=sys.stderr)


def prompt(archive: Archive, form: str) -> None:
    import readline

    words = sorted({*views.VIEWS, *MACROS, *(n for s in SCHEMAS.values() for n in s.names)})
    readline.set_completer(lambda text, n: [*(w for w in words if w.startswith(text)), None][n])
    readline.parse_and_bind(
        "tab: complete" if readline.backend == "readline" else "bind ^I rl_complete"
    )
    print(GREETING, file=sys.stderr)
    text = ""
    while True:
        try:
            text += input("...> " if text else "sql> ") + "\n"
            if text.strip().rstrip(";").lstrip(".\\").lower() in ("quit", "exit", "q"):
                return
            if complete_statement(text):  # It ends in a semicolon outside quotes.
                query, text = text, ""
                ask(archive, query, form)
            elif text.isspace():
                text = ""
        except InputError as error:
            print(error, file=sys.stderr)
        except KeyboardInterrupt:
            text = ""
            print()
        except EOFError:
            print()
            return
