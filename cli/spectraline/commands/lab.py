"""`spectraline lab`."""

from pathlib import Path
from typing import Annotated

import typer

from spectraline.commands._archive import Where
from spectraline_schemas.errors import InputError

command = typer.Typer(help="Keep the lab's results in the archive.", no_args_is_help=True)


@command.command("import")
def import_sheet(
    sheet: Annotated[
        Path, typer.Argument(metavar="SHEET", help="Sample ids, and a column for each result.")
    ],
    archive: Annotated[Path, typer.Option(metavar="DIR", help="The archive's folder.")] = Path(
        "archive"
    ),
    where: Where = None,
) -> None:
    """Join a sheet's values to the items that have its sample ids.

    To correct a value, import the corrected sheet.
    """
    from spectraline_data.archive.lab import import_lab
    from spectraline_data.archive.layout import in_bucket
    from spectraline_data.archive.reader import Archive
    from spectraline_data.arrow import do_without_pandas
    from spectraline_data.formats.lab import read_lab

    if in_bucket(archive):
        raise InputError("Import into the line's own folder; its archiver sends the values on.")
    do_without_pandas()
    values = read_lab(sheet)
    with Archive(archive) as opened:
        done = import_lab(opened, values, where)
    for note in done.notes:
        typer.echo(note, err=True)
    targets = ", ".join(done.targets)
    typer.echo(f"Joined {targets} of {done.samples:,} samples to {done.items:,} items.")
    if done.replaced:
        typer.echo(f"{done.replaced:,} values replace different ones from an earlier import.")
