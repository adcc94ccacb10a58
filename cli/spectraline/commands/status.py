from typing import Annotated

import typer

from spectraline.commands._line import LINE, LaneName, LineFile
from spectraline.commands._model import AsJson
from spectraline_schemas.errors import InputError

LISTEN_S = 2.5


def command(
    line_file: LineFile = LINE,
    node: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this node, as a health check.")
    ] = None,
    lane: LaneName = None,
    as_json: AsJson = False,
) -> None:
    """Show how each node is doing. Exits with 1 when the line is unwell."""
    import json

    from rich.console import Console
    from rich.table import Table

    from spectraline_nodes.operator import connect
    from spectraline_nodes.roll import Roll, problems, title
    from spectraline_schemas.line import read_line
    from spectraline_schemas.messages.status import NodeStatus

    line = read_line(line_file)
    statuses: list[NodeStatus] = []
    lane = lane and line.lane(lane).name

    def all_heard() -> bool:
        statuses[:] = (status for status in roll.statuses(lane) if node in (None, status.node))
        return bool(statuses) and all(status.state == "running" for status in statuses)

    try:
        with connect(line) as bus:
            roll = Roll(bus)
            bus.run_until(all_heard, LISTEN_S)
        wrong = problems(statuses) if statuses else [f"No {node} is running."]
    except InputError as error:
        wrong = [str(error)]
    if as_json:
        nodes = [status.model_dump(mode="json") for status in statuses]
        typer.echo(json.dumps({"well": not wrong, "problems": wrong, "nodes": nodes}, indent=2))
    else:
        headings = ("node", "state", "items/s", "p50 ms", "p99 ms", "backlog", "malformed")
        table = Table(*headings, box=None, pad_edge=False)
        notes = []
        for status in statuses:
            figures = status.items_per_s, status.p50_ms, status.p99_ms
            counts = status.backlog, status.malformed
            cells = ("-" if figure is None else f"{figure:,}" for figure in (*figures, *counts))
            table.add_row(title(status), status.state, *cells)
            for name, state in status.lanes.items():
                notes.append(
                    f"Lane {name}: model {state.model or 'none'}, lot {state.lot or 'none'}."
                )
            if status.last_error:
                notes.append(f"Last error of {title(status)}: {status.last_error}")
        if statuses:
            Console(markup=False).print(table)
        typer.echo("\n".join(notes + (wrong or ["The line is well."])))
    raise typer.Exit(1 if wrong else 0)
