from typing import Annotated, Literal

import typer

from spectraline.commands._line import LINE, LaneName, LineFile


def command(
    kind: Annotated[
        Literal["dark", "white", "product"],
        typer.Argument(help="What is in view. A product only sets the exposure."),
    ],
    line_file: LineFile = LINE,
    lane: LaneName = None,
    find_exposure: Annotated[
        bool,
        typer.Option(
            "--find-exposure", help="First suit the exposure to the white. Then take a new dark."
        ),
    ] = False,
) -> None:
    """Take a dark or a white reference on a running line."""
    from spectraline_nodes.operator import Requests, connect
    from spectraline_schemas.errors import InputError
    from spectraline_schemas.line import read_line
    from spectraline_schemas.messages.commands import TakeReference

    if find_exposure and kind == "dark":
        raise InputError("An exposure is found on the white or on a product, not on the dark.")
    line = read_line(line_file)
    name = line.lane(lane).name
    with connect(line) as bus:
        print(Requests(bus).ask(name, TakeReference(kind=kind, find_exposure=find_exposure)).text)
