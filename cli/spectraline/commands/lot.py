from typing import Annotated

import typer

from spectraline.commands._line import LINE, LaneName, LineFile, ask_lanes

command = typer.Typer(help="Start or end a lot on a running line.", no_args_is_help=True)


@command.command()
def start(
    lot: Annotated[str, typer.Argument(help="The lot's name.")],
    line_file: LineFile = LINE,
    attributes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="An attribute, such as supplier=Hof."),
    ] = None,
    lane: LaneName = None,
) -> None:
    """Stamp the following items with this lot."""
    from spectraline_nodes.operator import lot_attributes
    from spectraline_schemas.errors import InputError
    from spectraline_schemas.messages.commands import StartLot

    if lot.endswith(".toml"):
        raise InputError("Give the lot's name first: lot start LOT LINE.")
    ask_lanes(line_file, lane, StartLot(lot=lot, attributes=lot_attributes(attributes or ())))


@command.command()
def end(line_file: LineFile = LINE, lane: LaneName = None) -> None:
    """Stamp the following items with no lot."""
    from spectraline_schemas.messages.commands import StartLot

    ask_lanes(line_file, lane, StartLot(lot=None))
