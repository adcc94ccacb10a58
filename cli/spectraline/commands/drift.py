from typing import Annotated

import typer

from spectraline.commands._line import LINE, LaneName, LineFile


def command(
    line_file: LineFile = LINE,
    accept: Annotated[
        bool, typer.Option("--accept", help="Take the line as it is now for normal.")
    ] = False,
    lane: LaneName = None,
) -> None:
    """Show where the monitor's control charts stand. Exits with 1 on a drift alarm."""
    import getpass

    from rich.console import Console
    from rich.table import Table

    from spectraline_nodes.charting import Charts
    from spectraline_nodes.operator import connect
    from spectraline_schemas.line import read_line

    line = read_line(line_file)
    lanes = line.lane_names(lane)
    with connect(line) as bus:
        charts = Charts(bus, lanes)
        if accept:
            charts.accept(getpass.getuser())
    table = Table("lane", "chart", "now", "low", "high", "state", box=None, pad_edge=False)
    alarms = []
    for name in lanes:
        for chart in charts.heard[name].charts:
            figures = chart.points[-1][1] if chart.points else None, chart.low, chart.high
            cells = ("-" if figure is None else f"{figure:.3g}" for figure in figures)
            table.add_row(name, chart.title, *cells, chart.state)
            alarms += [f"Lane {name}: {chart.alarm}"] if chart.alarm else []
    Console(markup=False).print(table)
    typer.echo("\n".join(alarms or ["There is no drift alarm."]))
    raise typer.Exit(1 if alarms else 0)
