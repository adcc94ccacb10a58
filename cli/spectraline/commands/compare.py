"""`spectraline compare`."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spectraline.commands._cluster import Dask, computing_on
from spectraline.commands._data import Data, read_data, takes_data
from spectraline.commands._model import AsJson, Group, warn
from spectraline_schemas.errors import InputError
from spectraline_schemas.files import check_outputs, replacing

if TYPE_CHECKING:
    from spectraline_models.compare.comparison import Comparison, Table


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
    grades: Annotated[
        str | None,
        typer.Option(metavar="RULES", help='Such as "AA>=72,A>=60,B", or haugh, or tvbn.'),
    ] = None,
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
    range_: Annotated[
        str | None,
        typer.Option("--range", metavar="FROM-TO", help="The part of the axis to use: 501-1000."),
    ] = None,
    classify: Annotated[
        bool, typer.Option("--classify", help="Take a target's numbers as names of classes.")
    ] = False,
    seed: Annotated[int, typer.Option(help="The same seed gives the same tables.")] = 0,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")
    ] = None,
    dask: Dask = None,
    as_json: AsJson = False,
) -> None:
    """Make every table of a study for your data, with plain PLS beside it."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    from spectraline_models.compare.comparison import compare

    names = [
        part for text in recipe for part in ([text] if Path(text).exists() else text.split(","))
    ]
    inputs = [*data.files(), *map(Path, names)]
    if report:
        check_outputs([report], inputs)
        if output and report.resolve() == output.resolve():
            raise InputError(f"{report} cannot hold both the tables and the report; rename one.")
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
            target,
            [name.strip() for name in names],
            lambda done, total: bar.update(task, completed=done, total=total, visible=True),
            group=group,
            split=split,
            test_size=test_size,
            folds=folds,
            range=range_,
            grades=grades,
            classify=classify,
            seed=seed,
        )
    warn(comparison.warnings)
    typer.echo(_as_json(comparison) if as_json else _as_text(comparison))
    if output:
        _write_tables(comparison, output, inputs)
        typer.echo(f"Wrote {output}.", err=True)
    if report:
        from spectraline_models.report import write_comparison_report

        write_comparison_report(comparison, report)
        typer.echo(f"Wrote {report}.", err=True)


def _as_json(comparison: Comparison) -> str:
    tables = [
        {"recipe": table.recipe, "target": table.target, "title": table.title}
        | {"rows": _records(table), "notes": table.notes}
        for table in comparison.tables
    ]
    whole = {"split": comparison.split, "tables": tables, "warnings": comparison.warnings}
    return json.dumps(whole, indent=2)


def _as_text(comparison: Comparison) -> str:
    """Aligned columns, never wrapped or cut: a figure with digits missing would mislead."""
    from spectraline_models.compare.cells import cell_text

    lines = [comparison.split]
    for table in comparison.tables:
        columns = []
        for heading, values in table.columns.items():
            cells = [heading, *(cell_text(heading, value) for value in values)]
            align = str.ljust if any(isinstance(value, str) for value in values) else str.rjust
            columns.append([align(cell, max(map(len, cells))) for cell in cells])
        body = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        lines += ["", typer.style(table.heading, bold=True), *body, *table.notes]
    return "\n".join(lines)


def _records(table: Table) -> list[dict[str, Any]]:
    columns = table.columns
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _write_tables(comparison: Comparison, output: Path, inputs: list[Path]) -> None:
    from spectraline_data.formats.csv_writer import write_csv

    files: dict[Path, list[dict[str, Any]]] = {}
    one_file = output.suffix.lower() == ".csv" and not output.is_dir()
    if not one_file:
        output.mkdir(exist_ok=True)
    for table in comparison.tables:
        place = {"recipe": table.recipe, "target": table.target, "table": table.title}
        name = "-".join(re.findall(r"\w+", " ".join(place.values()).lower()))[:60]
        path = output if one_file else output / f"{name}.csv"
        files.setdefault(path, []).extend(place | record for record in _records(table))
    check_outputs(files, inputs)
    for path, rows in files.items():
        headings = dict.fromkeys(heading for row in rows for heading in row)
        # The byte order mark lets Excel read R² and ±.
        with (
            replacing(path) as partial,
            partial.open("w", encoding="utf-8-sig", newline="") as file,
        ):
            write_csv(file, {heading: [row.get(heading) for row in rows] for heading in headings})
