from pathlib import Path
from typing import Annotated

import typer

from spectraline.commands._line import LaneName
from spectraline_schemas.errors import InputError


def command(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="[MODEL] LINE", help="A model file, if any, and the line file."),
    ],
    grades: Annotated[
        str | None, typer.Option(metavar="RULES", help='New grade rules: "AA>=72,A>=60,B".')
    ] = None,
    rollback: Annotated[
        bool, typer.Option("--rollback", help="Go back to the model before this one.")
    ] = False,
    lane: LaneName = None,
) -> None:
    """Change the model, or only its grade rules, on a running line."""
    from spectraline_models.runtime.model import Model
    from spectraline_nodes.operator import Requests, connect
    from spectraline_schemas.line import read_line
    from spectraline_schemas.messages.commands import Deploy, Rollback

    *model_files, line_file = files
    if len(model_files) > 1 or rollback == bool(model_files or grades):
        raise InputError("Give MODEL LINE, or LINE with either --grades or --rollback.")
    line = read_line(line_file)
    model = Model.load(model_files[0]).to_bytes() if model_files else None
    action = Rollback() if rollback else Deploy(model=model, grades=grades)
    lanes = line.lane_names(lane)
    with connect(line) as bus:
        for _, reply in Requests(bus).ask_lanes(lanes, action):
            typer.echo(reply.text)
