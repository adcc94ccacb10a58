from pathlib import Path
from typing import Annotated

import typer

from spectraline.commands._line import LINE, LaneName, ask_lanes
from spectraline_schemas.errors import InputError


def command(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[MODEL] [LINE]",
            help=f"A model file, if any, and the line file, which is {LINE} by default.",
            show_default=False,
        ),
    ] = None,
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
    from spectraline_schemas.messages.commands import Deploy, Rollback

    files = files or []
    names_line = len(files) > 1 or any(path.suffix == ".toml" for path in files)
    *model_files, line_file = files if names_line else [*files, LINE]
    if len(model_files) > 1 or rollback == bool(model_files or grades):
        raise InputError("Give one model, or --grades, or both; or else --rollback alone.")
    model = Model.load(model_files[0]).to_bytes() if model_files else None
    ask_lanes(line_file, lane, Rollback() if rollback else Deploy(model=model, grades=grades))
