from typing import Annotated

import typer

from spectraline.commands._line import LaneName, LineFile


def command(
    line_file: LineFile,
    sample_ids: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ID]...",
            help="Without any, ids are read a line at a time: typed, scanned or piped in.",
            show_default=False,
        ),
    ] = None,
    lane: LaneName = None,
    clear: Annotated[
        bool, typer.Option("--clear", help="Forget the ids that still wait for an item.")
    ] = False,
) -> None:
    """Give the next items their sample ids, in order.

    Other items keep the id that the instrument gives them, or are counted.
    """
    import io
    import sys
    from itertools import batched

    from spectraline_nodes.operator import Requests, connect
    from spectraline_schemas.line import read_line
    from spectraline_schemas.messages.commands import MAX_IDS, NameItems

    line = read_line(line_file)
    name = line.lane(lane).name

    def send(typed: list[str], replace: bool = False) -> None:
        batches = list(batched(filter(str.strip, typed), MAX_IDS, strict=False)) or [()]
        actions = [NameItems(sample_ids=list(ids)) for ids in batches]
        actions[0].replace = replace
        # A connection would lapse while a person looks for the next label.
        with connect(line) as bus:
            requests = Requests(bus)
            for action in actions:
                print(requests.ask(name, action).text, file=sys.stderr)

    if sample_ids or clear:
        send(sample_ids or [], replace=clear)
        return
    lines = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", "surrogateescape")
    if lines.seekable() and not lines.isatty():
        send(lines.readlines())
        return
    send([])
    print("Type or scan each id before its item passes. Ctrl-D ends.", file=sys.stderr)
    for typed in lines:
        send([typed])
