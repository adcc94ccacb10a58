"""`spectraline predict`."""

import sys
from collections import Counter

import typer

from spectraline.commands._data import Data, read_data, takes_data
from spectraline.commands._model import ModelFile


@takes_data
def command(model: ModelFile, data: Data) -> None:
    """Predict every spectrum, and print CSV with intervals, grades and statuses."""
    import numpy as np

    from spectraline_data.formats.csv_writer import write_csv
    from spectraline_models.runtime.model import Model

    loaded = Model.load(model)
    spectra = read_data(data)
    predictions = loaded.predict(spectra)
    columns = {
        # Models give float32. Printed as float64, it would trail digits that mean nothing.
        name: column.astype(np.float32) if isinstance(column, np.ndarray) else column
        for name, column in predictions.columns().items()
    }
    write_csv(sys.stdout, {"sample_id": spectra.ids} | columns)
    meanings = {"outlier": "unlike the training spectra", "invalid": "with empty or infinite bands"}
    for status, count in Counter(predictions.status).items():
        if status in meanings:
            typer.echo(f"{count:,} of {len(spectra):,}: {status}, {meanings[status]}.", err=True)
