"""`spectraline sql`."""

import sys
from typing import Annotated, Literal

import typer

from spectraline.commands._archive import ArchiveFolder


def command(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    archive: ArchiveFolder = "archive",
    form: Annotated[Literal["table", "csv", "json"], typer.Option("--format")] = "table",
) -> None:
    """Ask the archive a question in SQL."""
    from spectraline_data.archive import open_archive, output

    with open_archive(archive) as opened:
        if form == "table":
            opened.sql(query).show()
        else:
            write = output.write_json if form == "json" else output.write_table_csv
            write(sys.stdout, opened.table(query))
