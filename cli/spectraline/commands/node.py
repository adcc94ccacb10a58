from typing import Annotated

import typer

from spectraline.commands._line import LaneName, LineFile


def command(
    name: Annotated[
        str,
        typer.Argument(
            help="instrument, preprocess, selector, classifier, sorter, archiver, monitor, "
            "console, or middle for the three middle nodes together."
        ),
    ],
    line_file: LineFile,
    lane: LaneName = None,
    replica: Annotated[
        str | None, typer.Option(help="A name for this replica of a middle node.")
    ] = None,
) -> None:
    """Run one node of a line."""
    import os

    # A node's matrices are small: BLAS threads would only spin on the other nodes' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from spectraline_nodes.bus import Bus
    from spectraline_nodes.catalogue import choose, starter
    from spectraline_nodes.host import serve
    from spectraline_schemas.line import read_line

    line = read_line(line_file)
    process = choose(line, name, lane, replica)
    serve(Bus(line, process.node, process.instance), starter(name))
