from pathlib import Path
from typing import Annotated

import typer

from spectraline.commands._line import LINE
from spectraline_schemas.errors import InputError


def command(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write it.")] = Path(),
) -> None:
    """Write a commented line file."""
    from importlib.resources import files

    path = folder / LINE
    if path.exists():
        raise InputError(f"{path} exists already; edit it, or choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(files("spectraline").joinpath("line_template.toml").read_bytes())
    typer.echo(f"Wrote {path}. Start it with `spectraline run {path}`.", err=True)
