"""`spectraline train`."""

from pathlib import Path
from typing import Annotated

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
from spectraline.commands._training import (
    Classify,
    Effort,
    GradeRules,
    Range,
    Report,
    Seed,
    Targets,
    check_report,
    gather_targets,
)


@takes_data
def command(
    data: Data,
    targets: Targets,
    output: NewModel,
    recipe: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="The methods to use; see `recipes`.")
    ] = "auto",
    grades: GradeRules = None,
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
    range_: Range = None,
    classify: Classify = False,
    effort: Effort = "normal",
    seed: Seed = 0,
    report: Report = None,
    dask: Dask = None,
    as_json: AsJson = False,
) -> None:
    """Build a model from spectra and their lab values."""
    from spectraline_models.recipes.schema import load_recipe
    from spectraline_models.training.options import Options

    data, targets = gather_targets(data, targets)
    inputs = [*data.files(), Path(recipe)]
    check_model_output(output, inputs)
    check_report(report, output, inputs)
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
            targets,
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
