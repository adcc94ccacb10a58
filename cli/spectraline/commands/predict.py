"""`spectraline predict`."""

import sys
from collections import Counter

import typer

from spectraline.commands._data import Data, read_data, takes_data
from spectraline.commands._model import ModelFile


@takes_data
def command(model: ModelFile, data: Data) -> None:
    """Predict every spectrum, and print CSV with intervals, grades and statuses."""
    from spectraline_data.formats.csv_writer import write_csv
    from spectraline_models.runtime.model import Model

    loaded = Model.load(model)
    spectra = read_data(data)
    predictions = loaded.predict(spectra)
    write_csv(sys.stdout, {"sample_id": spectra.ids} | predictions.columns())
    meanings = {"outlier": "unlike the training spectra", "invalid": "with empty or infinite bands"}
    for status, count in Counter(predictions.status).items():
        if status in meanings:
            typer.echo(f"{count:,} of {len(spectra):,}: {status}, {meanings[status]}.", err=True)
