"""`spectraline validate`."""

import json
from typing import Annotated

import typer

from spectraline.commands._data import Data, read_data, takes_data
from spectraline.commands._model import (
    AsJson,
    Group,
    LabColumns,
    ModelFile,
    warn,
)


@takes_data
def command(
    model: ModelFile,
    data: Data,
    target: LabColumns = None,
    split: Annotated[
        str | None, typer.Option(metavar="COL", help="Use only the rows that it marks as test.")
    ] = None,
    group: Group = None,
    as_json: AsJson = False,
) -> None:
    """Check a model on new samples with lab values: bias, slope, SEP and RPD."""
    from spectraline.describing import merit_line
    from spectraline_models.runtime.model import Model
    from spectraline_models.upkeep.checks import check_set
    from spectraline_models.upkeep.validation import validate

    loaded = Model.load(model)
    checked = check_set(loaded, read_data(data), target or (), split, group)
    validations, warnings = validate(checked)
    warn(warnings)
    if as_json:
        targets = {
            each.name: each.figures
            | {
                "checks": {
                    found.name: {
                        "limits": [found.low, found.high],
                        "significant": found.significant,
                    }
                    for found in each.findings
                }
            }
            for each in validations
        }
        summary = {"model": loaded.digest, "targets": targets, "warnings": warnings}
        typer.echo(json.dumps(summary | {"outliers": int(checked.outliers.sum())}, indent=2))
        return
    for each in validations:
        typer.echo(f"{each.name}, {each.figures['n']:,} rows: {merit_line(each.figures)}")
        for found in each.findings:
            label = "SEP" if found.name == "sep" else found.name
            verdict = f"significant: {found.advice}" if found.significant else "not significant"
            limits = f"limits {found.low:.3g} to {found.high:.3g}"
            typer.echo(f"  {label:<8} {found.value:>8.3g}   {limits:<28} {verdict}")
        if "coverage" in each.figures:
            typer.echo(
                f"  The 90 % intervals hold {each.figures['coverage']:.0%} of the lab values."
            )
