import sys
from typing import Annotated, Literal

import typer

from spectraline.commands._archive import ArchiveFolder


def command(
    query: Annotated[
        str | None,
        typer.Argument(metavar="[QUERY]", help="Left out: a prompt, or what is piped in."),
    ] = None,
    archive: ArchiveFolder = "archive",
    form: Annotated[
        Literal["table", "csv", "json"], typer.Option("--format", help="How to print the answer.")
    ] = "table",
) -> None:
    """Ask the archive a question in SQL, such as "SELECT grade, count(*) FROM items GROUP BY 1"."""
    from spectraline import querying
    from spectraline_data.archive import open_archive
    from spectraline_data.arrow import do_without_pandas

    do_without_pandas()
    with open_archive(archive) as opened:
        if query is not None:
            querying.ask(opened, query, form)
        elif sys.stdin.isatty():
            querying.prompt(opened, form)
        else:
            querying.ask(opened, sys.stdin.read().removeprefix("\ufeff"), form)
