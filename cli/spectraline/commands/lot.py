from typing import Annotated

import typer

from spectraline.commands._line import LaneName, LineFile

command = typer.Typer(help="Start or end a lot on a running line.", no_args_is_help=True)


@command.command()
def start(
    lot: Annotated[str, typer.Argument(help="The lot's name.")],
    line_file: LineFile,
    attributes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="An attribute, such as supplier=Hof."),
    ] = None,
    lane: LaneName = None,
) -> None:
    """Stamp the following items with this lot."""
    from spectraline_nodes.operator import lot_attributes

    _change(line_file, lane, lot, lot_attributes(attributes or ()))


@command.command()
def end(line_file: LineFile, lane: LaneName = None) -> None:
    """Stamp the following items with no lot."""
    _change(line_file, lane, None, {})


def _change(
    line_file: LineFile, lane: str | None, lot: str | None, attributes: dict[str, str]
) -> None:
    from spectraline_nodes.operator import Requests, connect
    from spectraline_schemas.line import read_line
    from spectraline_schemas.messages.commands import StartLot

    line, action = read_line(line_file), StartLot(lot=lot, attributes=attributes)
    with connect(line) as bus:
        for name, reply in Requests(bus).ask_lanes(line.lane_names(lane), action):
            typer.echo(f"Lane {name}: {reply.text}")
