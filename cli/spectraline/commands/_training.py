"""The options that `train` and `compare` share."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from spectraline.commands._data import Data
from spectraline_schemas.errors import InputError
from spectraline_schemas.files import check_outputs

Targets = Annotated[
    list[str],
    typer.Option(
        "--target",
        metavar="COL",
        help="A column to predict, or a formula such as haugh(mass,h1,h2). May be repeated.",
    ),
]
GradeRules = Annotated[
    str | None,
    typer.Option("--grades", metavar="RULES", help='Such as "AA>=72,A>=60,B", or haugh, or tvbn.'),
]
Range = Annotated[
    str | None,
    typer.Option("--range", metavar="FROM-TO", help="The part of the axis to use: 501-1000."),
]
Classify = Annotated[
    bool, typer.Option("--classify", help="Take a target's numbers as names of classes.")
]
Effort = Annotated[
    Literal["low", "normal", "high"], typer.Option("--effort", help="How widely `auto` searches.")
]
Seed = Annotated[int, typer.Option("--seed", help="The same seed gives the same result.")]
Report = Annotated[
    Path | None, typer.Option("--report", metavar="FILE", help="Also write an HTML report.")
]


def gather_targets(data: Data, targets: list[str]) -> tuple[Data, list[str]]:
    """In `--target fat protein`, the shell hands over "protein" as if it were a file."""
    words = [path for path in data.paths[1:] if str(path).isidentifier() and not path.exists()]
    paths = [path for path in data.paths if path not in words]
    return replace(data, paths=paths), [*targets, *map(str, words)]


def check_report(report: Path | None, output: Path | None, inputs: list[Path]) -> None:
    """Refuse an unusable `--report` before the work."""
    if report is None:
        return
    check_outputs([report], inputs)
    if report.is_dir() or (output and report.resolve() == output.resolve()):
        raise InputError(f"{report} is a folder or the output; give the report a name of its own.")
