"""`spectraline compare`."""

from pathlib import Path
from typing import Annotated

import typer

from spectraline.commands._cluster import Dask, computing_on
from spectraline.commands._data import Data, read_data, takes_data
from spectraline.commands._model import AsJson, Group, warn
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
from spectraline_schemas.errors import InputError
from spectraline_schemas.files import check_outputs


@takes_data
def command(
    data: Data,
    targets: Targets,
    recipe: Annotated[
        list[str], typer.Option(metavar="NAME|FILE", help="See `recipes`. May be repeated.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            "--csv",
            metavar="PATH",
            help="Also write CSV: all tables in one .csv file, or one file each in a folder.",
        ),
    ] = None,
    grades: GradeRules = None,
    group: Group = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="HOW",
            help="A column of cal and test; random, stratified, kennard-stone or spxy; or none, "
            "to cross-validate.",
            show_default="the study's own",
        ),
    ] = None,
    test_size: Annotated[float | None, typer.Option(help="The share of rows to hold out.")] = None,
    folds: Annotated[int | None, typer.Option(help="Folds of the cross-validation.")] = None,
    range_: Range = None,
    classify: Classify = False,
    effort: Effort = "normal",
    seed: Seed = 0,
    report: Report = None,
    dask: Dask = None,
    as_json: AsJson = False,
) -> None:
    """Make every table of a study for your data, with plain PLS beside it."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    from spectraline import comparing
    from spectraline_models.compare.comparison import compare

    data, targets = gather_targets(data, targets)
    names = [
        part for text in recipe for part in ([text] if Path(text).exists() else text.split(","))
    ]
    inputs = [*data.files(), *map(Path, names)]
    check_report(report, output, inputs)
    if output and not output.is_dir():
        check_outputs([output], inputs)
        if output.suffix.lower() != ".csv" and (output.suffix or output.exists()):
            raise InputError(f"Cannot write tables to {output}; name a .csv file or a folder.")
    spectra = read_data(data)
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn()
    with computing_on(dask), Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task("Fitting", visible=False)
        comparison = compare(
            spectra,
            targets,
            [name.strip() for name in names],
            lambda done, total: bar.update(task, completed=done, total=total, visible=True),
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
    warn(comparison.warnings)
    typer.echo(comparing.as_json(comparison) if as_json else comparing.as_text(comparison))
    if output:
        comparing.write_tables(comparison, output, inputs)
        typer.echo(f"Wrote {output}.", err=True)
    if report:
        from spectraline_models.report import write_comparison_report

        write_comparison_report(comparison, report)
        typer.echo(f"Wrote {report}.", err=True)
