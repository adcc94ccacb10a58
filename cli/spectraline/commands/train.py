"""`spectraline train`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from spectraline.commands._cluster import Dask, computing_on
from spectraline.commands._data import Data, read_data, takes_data
from spectraline.commands._model import (
    AsJson,
    Group,
    NewModel,
    check_model_output,
    report_model,
)
from spectraline_schemas.errors import InputError


@takes_data
def command(
    data: Data,
    target: Annotated[
        list[str],
        typer.Option(
            metavar="COL",
            help="A column to predict, or a formula such as haugh(mass,h1,h2). May be repeated.",
        ),
    ],
    output: NewModel,
    recipe: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="The methods to use; see `recipes`.")
    ] = "auto",
    grades: Annotated[
        str | None,
        typer.Option(metavar="RULES", help='Such as "AA>=72,A>=60,B", or haugh, or tvbn.'),
    ] = None,
    group: Group = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="HOW",
            help="A column of cal and test, or random, stratified, kennard-stone or spxy. "
            "Without it, every row is used and the error comes from nested cross-validation.",
        ),
    ] = None,
    test_size: Annotated[
        float | None, typer.Option(help="The share of rows to hold out.", show_default="0.25")
    ] = None,
    folds: Annotated[int, typer.Option(help="Folds of the nested cross-validation.")] = 5,
    range_: Annotated[
        str | None,
        typer.Option("--range", metavar="FROM-TO", help="The part of the axis to use: 501-1000."),
    ] = None,
    classify: Annotated[
        bool, typer.Option("--classify", help="Take a target's numbers as names of classes.")
    ] = False,
    effort: Annotated[
        Literal["low", "normal", "high"], typer.Option(help="How widely `auto` searches.")
    ] = "normal",
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")
    ] = None,
    dask: Dask = None,
    as_json: AsJson = False,
) -> None:
    """Build a model from spectra and their lab values."""
    from spectraline_models.recipes.schema import load_recipe
    from spectraline_models.training.options import Options
    from spectraline_schemas.files import check_outputs

    # In `--target fat protein`, the shell hands over "protein" as if it were a file.
    words = [path for path in data.paths[1:] if path.name.isidentifier() and not path.exists()]
    data = replace(data, paths=[path for path in data.paths if path not in words])
    inputs = [*data.files(), Path(recipe)]
    check_model_output(output, inputs)
    if report:
        check_outputs([report], inputs)
        if report.resolve() == output.resolve():
            raise InputError(f"{report} cannot be both the model and the report; rename one.")
    options = Options(
        group=group,
        split=split,
        test_size=test_size,
        folds=folds,
        range=range_,
        grades=grades,
        classify=classify,
        effort=effort,
        seed=seed,
    )
    chosen = load_recipe(recipe)
    from spectraline_models.training.pipeline import train  # A second that a refusal can skip.

    with computing_on(dask):
        result = train(
            read_data(data),
            [*target, *map(str, words)],
            chosen,
            options,
            lambda name: typer.echo(f"Training {name} with recipe {chosen.name}…", err=True),
        )
    result.model.save(output)
    report_model(result.model, output, as_json)
    if report:
        from spectraline_models.report import write_training_report

        write_training_report(result, report)
        typer.echo(f"Wrote {report}.", err=True)
