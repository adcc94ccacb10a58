"""`spectraline predict`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from spectraline.commands._data import Data, read_data, takes_data
from spectraline.commands._model import ModelFile
from spectraline_schemas.errors import InputError


@takes_data
def command(
    model: ModelFile,
    data: Data,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="CSV", help="Write the table to this file instead."),
    ] = None,
) -> None:
    """Predict every spectrum, and print CSV with intervals, grades and statuses."""
    from spectraline_data.formats.csv_writer import save_csv, write_csv
    from spectraline_models.runtime.model import Model
    from spectraline_schemas.files import check_outputs

    if output:
        check_outputs([output], [model, *data.files()])
        if output.suffix.lower() != ".csv":
            raise InputError(f"predict writes CSV; end the name {output} in .csv.")
    loaded = Model.load(model)
    spectra = read_data(data)
    predictions = loaded.predict(spectra)
    table = {"sample_id": spectra.ids} | predictions.columns()
    if output:
        save_csv(output, table)
    else:
        write_csv(sys.stdout, table)
    meanings = {"outlier": "unlike the training spectra", "invalid": "with empty or infinite bands"}
    for status, count in Counter(predictions.status).items():
        if status in meanings:
            typer.echo(f"{count:,} of {len(spectra):,}: {status}, {meanings[status]}.", err=True)
