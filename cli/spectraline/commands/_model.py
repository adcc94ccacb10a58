"""What the commands that read or write a model share."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spectraline_schemas.errors import InputError

if TYPE_CHECKING:
    from spectraline_models.runtime.model import Model

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `train` wrote.")]
NewModel = Annotated[
    Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Group = Annotated[
    str | None,
    typer.Option("--group", metavar="COL", help="Rows that share its value are one sample."),
]
LabColumns = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="COL", help="The lab values' column, if it has a new name."),
]


def check_model_output(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse an unusable output before the work. A model replaces no file but an older model."""
    from spectraline_models.runtime.model_file import is_model
    from spectraline_schemas.files import check_outputs

    check_outputs([output], inputs)
    is_empty = output.is_file() and not output.stat().st_size
    if output.exists() and not (is_empty or is_model(output)):
        raise InputError(f"{output} exists and is not a model; give the output another name.")


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.echo(f"Warning: {warning}", err=True)


def report_model(model: Model, output: Path, as_json: bool, **more: Any) -> None:
    """Print a new model's figures, and its warnings on standard error."""
    from spectraline.describing import target_lines

    manifest = model.manifest
    warn(manifest.warnings)
    if as_json:
        summary = {
            "model": str(output),
            "digest": model.digest,
            "parent": manifest.parent,
            "recipe": manifest.recipe.get("name"),
            "bands": len(model.bands),
            "grades": manifest.grades,
            "targets": {
                target.name: target.model_dump(include={"kind", "method", "half_width"})
                | target.figures
                for target in manifest.targets
            },
            "warnings": manifest.warnings,
        }
        typer.echo(json.dumps(summary | more, indent=2))
        return
    for target in manifest.targets:
        typer.echo("\n  ".join([f"{target.name}: {target.method}", *target_lines(dict(target))]))
    if manifest.change:
        typer.echo(f"From model {manifest.parent}, {manifest.change}.")
    bands = f"{len(model.bands):,} of {len(model.axis):,} bands"
    typer.echo(f"Wrote {output} (model {model.digest}, {bands}).", err=True)
