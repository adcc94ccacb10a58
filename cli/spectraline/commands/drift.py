from typing import Annotated

import typer

from spectraline.commands._line import LaneName, LineFile
from spectraline_schemas.errors import InputError

LISTEN_S = 10


def command(
    line_file: LineFile,
    accept: Annotated[
        bool, typer.Option("--accept", help="Take the line as it is now for normal.")
    ] = False,
    lane: LaneName = None,
) -> None:
    """Show where the monitor's control charts stand. Exits with 1 on a drift alarm."""
    import getpass

    from rich.console import Console
    from rich.table import Table

    from spectraline_nodes.operator import connect
    from spectraline_schemas import topics
    from spectraline_schemas.line import read_line
    from spectraline_schemas.messages.drift import AcceptDrift, Drift

    line = read_line(line_file)
    lanes, heard, alive = line.lane_names(lane), dict[str, Drift](), list[bool]()
    silent = InputError("The monitor does not answer. Add [monitor] to the line file, and restart.")
    with connect(line) as bus:
        bus.subscribe(
            topics.DRIFT, lambda delivery: heard.update({delivery.lane: delivery.message})
        )
        # The broker keeps the charts of a monitor that has long since stopped.
        bus.subscribe(
            topics.STATUS, lambda status: alive.append(not status.retained), node="monitor"
        )
        if not bus.run_until(lambda: any(alive) and heard.keys() >= set(lanes), LISTEN_S):
            raise silent
        if accept:
            before = {name: heard[name].accepted_ns for name in lanes}
            for name in lanes:
                bus.publish(topics.ACCEPT_DRIFT, AcceptDrift(by=getpass.getuser()), lane=name)
            if not bus.run_until(
                lambda: all(heard[name].accepted_ns != before[name] for name in lanes), LISTEN_S
            ):
                raise silent
    table = Table("lane", "chart", "now", "low", "high", "state", box=None, pad_edge=False)
    alarms = []
    for name in lanes:
        for chart in heard[name].charts:
            figures = chart.points[-1][1] if chart.points else None, chart.low, chart.high
            cells = ("-" if figure is None else f"{figure:.3g}" for figure in figures)
            table.add_row(name, chart.title, *cells, chart.state)
            alarms += [f"Lane {name}: {chart.alarm}"] if chart.alarm else []
    Console(markup=False).print(table)
    typer.echo("\n".join(alarms or ["There is no drift alarm."]))
    raise typer.Exit(1 if alarms else 0)
