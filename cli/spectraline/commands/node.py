from typing import Annotated

import typer

from spectraline.commands._line import LINE, LaneName, LineFile
from spectraline.serving import serve_node


def command(
    name: Annotated[
        str,
        typer.Argument(
            help="instrument, preprocess, selector, classifier, sorter, archiver, monitor, "
            "console, or middle for the three middle nodes together."
        ),
    ],
    line_file: LineFile = LINE,
    lane: LaneName = None,
    replica: Annotated[
        str | None, typer.Option(help="A name for this replica of a middle node.")
    ] = None,
) -> None:
    """Run one node of a line."""
    serve_node(name, line_file, lane, replica)
