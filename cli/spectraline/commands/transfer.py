"""`spectraline transfer`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from spectraline.commands._data import QUANTITIES, Data, QuantityName, read_data
from spectraline.commands._model import (
    AsJson,
    ModelFile,
    NewModel,
    check_model_output,
    report_model,
)


def command(
    model: ModelFile,
    primary: Annotated[
        Path, typer.Argument(help="Standards, measured on the instrument that the model knows.")
    ],
    secondary: Annotated[
        Path, typer.Argument(help="The same standards, with the same ids, on the new instrument.")
    ],
    output: NewModel,
    method: Annotated[
        Literal["pds", "ds"],
        typer.Option(case_sensitive=False, help="Piecewise direct, or direct, standardisation."),
    ] = "pds",
    standards: Annotated[
        int | None,
        typer.Option(
            min=5, help="Use only this many, spread by Kennard-Stone.", show_default="all"
        ),
    ] = None,
    half_window: Annotated[
        int, typer.Option(min=0, max=50, help="The bands on each side that PDS draws on.")
    ] = 5,
    quantity: Annotated[
        QuantityName | None,
        typer.Option(metavar="NAME", help=f"What the new instrument's values are: {QUANTITIES}."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Move a model to a second instrument, from standards measured on both."""
    from spectraline_models.runtime.model import Model
    from spectraline_models.upkeep.transfer import transfer

    parent, first, second = Model.load(model), Data([primary]), Data([secondary], quantity=quantity)
    check_model_output(output, [model, *first.files(), *second.files()])
    moved = transfer(parent, read_data(first), read_data(second), method, standards, half_window)
    moved.save(output)
    report_model(moved, output, as_json)
