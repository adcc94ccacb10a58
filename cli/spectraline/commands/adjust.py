"""`spectraline adjust`."""

from typing import Annotated

import typer

from spectraline.commands._data import Data, read_data, takes_data
from spectraline.commands._model import (
    AsJson,
    Group,
    LabColumns,
    ModelFile,
    NewModel,
    check_model_output,
    report_model,
)


@takes_data
def command(
    model: ModelFile,
    data: Data,
    output: NewModel,
    slope: Annotated[
        bool | None,
        typer.Option(
            "--slope/--no-slope",
            help="Correct the slope as well as the bias.",
            show_default="if the samples show that it helps",
        ),
    ] = None,
    target: LabColumns = None,
    group: Group = None,
    as_json: AsJson = False,
) -> None:
    """Correct a model's bias and slope from a few new samples with lab values."""
    from spectraline_models.runtime.model import Model
    from spectraline_models.upkeep.adjustment import adjust
    from spectraline_models.upkeep.checks import check_set

    parent = Model.load(model)
    check_model_output(output, [model, *data.files()])
    checked = check_set(parent, read_data(data), target or (), group=group)
    adjusted, lines = adjust(parent, checked, slope)
    adjusted.save(output)
    corrections = {name: line._asdict() for name, line in lines.items()}
    report_model(adjusted, output, as_json, corrections=corrections)
