from pathlib import Path
from typing import Annotated

import typer

from spectraline.commands._data import Data, read_data, takes_data
from spectraline.commands._line import KeptArchive, Rate
from spectraline.commands._model import AsJson

DEADLINE_MS = 10_000


@takes_data
def command(
    data: Data,
    model_file: Annotated[
        Path, typer.Option("--model", metavar="MODEL", help="A file that `train` wrote.")
    ],
    archive: KeptArchive = None,
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="Use this broker instead of a private one.")
    ] = None,
    rate: Rate = 0,
    items: Annotated[
        int | None, typer.Option(min=1, help="Cycle through the data to reach this many.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Play a file of spectra through a fresh line."""
    import json
    from dataclasses import replace
    from tempfile import TemporaryDirectory

    from rich.console import Console
    from rich.progress import Progress

    from spectraline import trial
    from spectraline_data.formats.writing import write
    from spectraline_models.runtime.model import Model

    model, spectra = Model.load(model_file), read_data(data)
    model.adapter_for(spectra)
    if spectra.metadata.get("unit_assumed"):
        spectra = replace(spectra, unit=model.manifest.axis_unit)
    items, console = items or len(spectra), Console(stderr=True)
    with (
        TemporaryDirectory(prefix="spectraline-") as scratch,
        Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        write(Path(scratch, "items.parquet"), replace(spectra, columns={}))
        line_file = trial.write_line(
            Path(scratch),
            model,
            {"kind": "replay", "file": "items.parquet", "rate": rate, "items": items},
            DEADLINE_MS,
            line="replay",
            broker=broker,
            archive=archive and str(archive.absolute()),
        )
        task = progress.add_task("Replaying", total=items)
        tally = trial.run_trial(
            line_file, items, lambda t: progress.update(task, completed=t.items)
        )
    typer.echo(json.dumps(tally.figures(), indent=2) if as_json else tally.summary())
