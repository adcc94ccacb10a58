"""`spectraline convert`."""

from pathlib import Path
from typing import Annotated

import typer

from spectraline.commands._data import Data, read_data, takes_data
from spectraline_schemas.files import check_outputs


@takes_data
def command(
    data: Data,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="A .csv or .parquet file.")
    ],
) -> None:
    """Gather spectra of any format in one table: a row a spectrum, bands ascending."""
    from spectraline_data.formats.writing import check_suffix, write

    check_suffix(output)
    check_outputs([output], data.files())
    spectra = read_data(data)
    write(output, spectra)
    typer.echo(f"Wrote {output}: {len(spectra):,} spectra, {len(spectra.axis):,} bands.", err=True)
