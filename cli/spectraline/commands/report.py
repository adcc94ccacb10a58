import sys
from pathlib import Path
from typing import Annotated

import typer

from spectraline.commands._archive import ArchiveFolder, Where
from spectraline_schemas.errors import InputError


def command(
    lot: Annotated[
        str | None, typer.Argument(metavar="[LOT]", help="Left out, every item counts.")
    ] = None,
    archive: ArchiveFolder = "archive",
    where: Where = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", metavar="FILE", help="An .html or .csv file; or one each."),
    ] = None,
) -> None:
    """Report on a lot: grades, distribution, rejects, models and references.

    Without -o it prints the CSV.
    """
    from spectraline_data.archive import lot_report
    from spectraline_data.arrow import do_without_pandas
    from spectraline_schemas.files import check_outputs, replacing

    do_without_pandas()
    check_outputs(outputs or [], [])
    for output in outputs or []:
        if output.suffix.lower() not in (".html", ".csv"):
            raise InputError(f"A report is HTML or CSV; end the name {output} in .html or .csv.")
    report = lot_report(archive, lot, where)
    for output in outputs or []:
        with replacing(output) as partial:
            text = report.csv() if output.suffix.lower() == ".csv" else report.html()
            partial.write_text(text, encoding="utf-8")
        typer.echo(f"Wrote {output} ({report.summary['items']:,} items).", err=True)
    if not outputs:
        sys.stdout.write(report.csv())
