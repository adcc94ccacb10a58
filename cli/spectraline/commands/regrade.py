"""`spectraline regrade`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spectraline.commands._archive import ArchiveFolder, Where
from spectraline.commands._cluster import Dask, computing_on
from spectraline.commands._model import AsJson, ModelFile
from spectraline_schemas.errors import InputError

if TYPE_CHECKING:
    from spectraline.regrading import Moves


def command(
    model: ModelFile,
    archive: ArchiveFolder = "archive",
    where: Where = None,
    grades: Annotated[
        str | None, typer.Option(metavar="RULES", help="Try these grade rules with the model.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="CSV", help="Write each item, before and after."),
    ] = None,
    dask: Dask = None,
    as_json: AsJson = False,
) -> None:
    """Show what a model would have done to past items. The record stays as it is."""
    from spectraline.regrading import Moves, regrade
    from spectraline_data.archive import open_archive
    from spectraline_data.archive.output import write_csv
    from spectraline_data.arrow import do_without_pandas
    from spectraline_models.runtime.model import Model
    from spectraline_schemas.files import check_outputs, replacing

    do_without_pandas()
    if output:
        check_outputs([output], [model])
        if output.suffix.lower() != ".csv":
            raise InputError(f"regrade writes CSV; end the name {output} in .csv.")
    loaded = Model.load(model).with_grades(grades) if grades else Model.load(model)
    moves = Moves()

    def counted() -> Iterator[Any]:
        problems = dict[str | None, int]()
        with open_archive(archive) as opened, computing_on(dask):
            for batch, problem in regrade(opened, loaded, where, in_full=bool(output)):
                problems[problem] = problems.get(problem, 0) + len(batch)
                moves.add(batch)
                yield batch
        if not problems:
            raise InputError(f"{archive} has no such spectra; look with `spectraline sql`.")
        if not problems.pop(None, 0):
            raise InputError(f"{model} fits no spectrum in {archive}. {next(iter(problems))}")
        for problem, n in problems.items():
            typer.echo(f"{n:,} spectra do not fit the model. {problem}", err=True)

    if output:
        with replacing(output) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, counted())
    else:
        for _ in counted():
            pass
    if as_json:
        typer.echo(json.dumps({"model": loaded.digest} | moves.summary(), indent=2))
    else:
        _show(moves, loaded.grade_names)


def _show(moves: Moves, grades: list[str]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    before, after, total = moves.totals(0), moves.totals(1), moves.counts.total()
    order = list(dict.fromkeys([*grades, *sorted(before | after)]))
    columns = [new for new in order if new in after]
    table = Table("was \\ would be", box=box.SIMPLE_HEAD, show_edge=False)
    for heading in (*columns, "all"):
        table.add_column(heading, justify="right")
    for old in filter(before.__contains__, order):
        counts = [*(moves.counts[old, new] for new in columns), before[old]]
        table.add_row(old, *(f"{n:,}" for n in counts))
    table.add_row("all", *(f"{after[new]:,}" for new in columns), f"{total:,}")
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)
    if moves.judged:
        typer.echo(
            f"\n{moves.changed:,} of the {moves.judged:,} items that a model judged would change "
            f"({moves.changed / moves.judged:.1%})."
        )
