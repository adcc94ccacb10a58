"""`spectraline inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from spectraline.commands._data import Data, read_data, takes_data
from spectraline.commands._model import AsJson
from spectraline_schemas.errors import InputError
from spectraline_schemas.files import check_outputs


@takes_data
def command(
    data: Data,
    as_json: AsJson = False,
    plot: Annotated[
        bool, typer.Option("--plot", help="Draw the spectra, or the bands that a model uses.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="IMAGE",
            help="The plot's .png, .svg or .pdf file.",
            show_default="the input's name, as .png",
        ),
    ] = None,
) -> None:
    """Describe a data file, a folder of them, or a model."""
    from spectraline import describing, plotting
    from spectraline_models.runtime.model_file import is_model

    first, *others = data.paths
    if plot and others and others[-1].suffix.lower() in plotting.IMAGE_SUFFIXES:
        output = output or data.paths.pop()  # Typed as `--plot spectra.png`.
    if plot and output is None:
        output = Path(f"{first.resolve().stem}.png" if first.exists() else "spectra.png")
    if output:
        plotting.check_image(output)
        check_outputs([output], data.files())

    if first.suffix.lower() == ".model" or is_model(first):
        from spectraline_models.runtime.model import Model

        if len(data.paths) > 1:
            raise InputError(f"Inspect the model {first} alone; `predict` runs it on spectra.")
        model = Model.load(first)
        facts, lines = describing.model_facts(model), describing.model_lines
        if output:
            plotting.plot_model(model, first.name, output)
    else:
        spectra = read_data(data)
        facts, lines = describing.data_facts(spectra), describing.data_lines
        if output:
            plotting.plot_spectra(spectra, output)
    if as_json:
        typer.echo(json.dumps(facts, indent=2))
    else:
        rows = list(lines(facts))
        width = max(len(name) for name, _ in rows)
        typer.echo("\n".join(f"{name:{width}}  {' '.join(text.split())}" for name, text in rows))
    if output:
        typer.echo(f"Wrote {output}.", err=True)
