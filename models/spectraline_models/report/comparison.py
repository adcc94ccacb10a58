"""The report of `compare`: each table, with the pictures that go with it."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from spectraline_models.compare.cells import cell_text
from spectraline_models.compare.comparison import Comparison, Table
from spectraline_models.compare.outcome import Outcome
from spectraline_models.report import performance
from spectraline_models.report.learning import tuning
from spectraline_models.report.methods import stage_charts, stages
from spectraline_models.report.page import Cautions, Heading, Listing, Part, Section, write_page
from spectraline_models.report.performance import scored_parts
from spectraline_models.report.samples import chosen_bands, overview, quantity_of, spectra_chart
from spectraline_models.report.trace import View, pretreated, trace
from spectraline_models.training.problem import Problem
from spectraline_models.validate.merit import ClassMerit
from spectraline_schemas.spectra import Floats

OWN_STEP = {"modes": "vmd", "entropies": "singular-entropy"}
"""Kinds of table that are about one step of the chain."""


def write_comparison_report(comparison: Comparison, path: Path) -> None:
    summaries = [table for table in comparison.tables if table.kind == "summary"]
    sections = [Section("Summary", _summary(comparison, summaries))]
    studies = (table for table in comparison.tables if table.kind != "summary")
    for (recipe, target), tables in groupby(studies, lambda table: (table.recipe, table.target)):
        sections.append(Section(f"Recipe {recipe}: {target}", _study(list(tables))))
    sections.append(Section("Data", _data(comparison.problem, summaries)))
    write_page(path, "Comparison of methods", comparison.problem.spectra, sections)


def _data(problem: Problem, summaries: list[Table]) -> Iterator[Part]:
    firsts = (next(iter(table.outcomes.values())) for table in summaries if table.outcomes)
    references = [outcome.assessment.reference for outcome in firsts] or problem.references
    yield from overview(problem, references)
    measured = View.measured(problem, references[0])
    yield spectra_chart("Spectra as measured", measured, quantity_of(problem.spectra))


def _summary(comparison: Comparison, tables: list[Table]) -> Iterator[Part]:
    yield comparison.split
    for table in tables:
        yield Heading(table.target)
        yield from _listed(table)
        for name, outcome in table.outcomes.items():
            yield _predictions(name, outcome)
    if comparison.warnings:
        yield Heading("Cautions")
        yield Cautions(comparison.warnings)


def _study(tables: list[Table]) -> Iterator[Part]:
    drawn: set[tuple[str, int]] = set()
    for table in tables:
        yield Heading(table.title)
        yield from _listed(table)
        if table.kind == "models" and table.outcomes:
            yield from _side_by_side(table.outcomes)
        if table.kind in ("models", *OWN_STEP):
            for outcome in table.outcomes.values():
                yield from _steps(outcome, OWN_STEP.get(table.kind), drawn)


def _listed(table: Table) -> Iterator[Part]:
    if table.rows:
        yield Listing(table.rows)
    yield from table.notes


def _side_by_side(outcomes: dict[str, Outcome]) -> Iterator[Part]:
    """What differs between the rows of a table."""
    assessments = {name: outcome.assessment for name, outcome in outcomes.items()}
    first = next(iter(outcomes.values()))
    classify = bool(first.assessment.fit.classes)
    if len(outcomes) > 1:
        merits = {name: assessment.held_out.merit for name, assessment in assessments.items()}
        figures = {
            name: 100 * merit.accuracy if isinstance(merit, ClassMerit) else merit.rmse
            for name, merit in merits.items()
        }
        error = "RMSEP" if first.assessment.test else "RMSECV"
        yield performance.ranking("Accuracy %" if classify else error, figures)
    learners = {name: each.fit.links[-1].estimator for name, each in assessments.items()}
    yield from tuning(learners, classify)
    if len({(str(o.recipe.learner), str(o.recipe.tuner)) for o in outcomes.values()}) > 1:
        for name, outcome in outcomes.items():
            yield _predictions(name, outcome)
    bands = {name: assessment.fit.bands for name, assessment in assessments.items()}
    if any(len(positions) < len(first.problem.spectra.axis) for positions in bands.values()):
        if len({positions.tobytes() for positions in bands.values()}) == 1:
            bands = {"Kept": first.assessment.fit.bands}
        view = View.measured(first.problem, first.assessment.reference)
        yield chosen_bands(view, bands, quantity_of(first.problem.spectra))


def _steps(outcome: Outcome, only: str | None, drawn: set[tuple[str, int]]) -> Iterator[Part]:
    """The charts of each step, unless an earlier row's did the same to the spectra."""

    def is_new(name: str, result: Floats) -> bool:
        key = name, hash(result.tobytes())
        new = key not in drawn
        drawn.add(key)
        return new

    steps = trace(outcome.problem, outcome.assessment)
    if not only and (treated := pretreated(steps)) and is_new(treated[0], treated[1].X):
        yield spectra_chart(f"Spectra after {treated[0]}", treated[1])
    for link, view in steps[:-1]:
        if only in (None, link.method):
            for estimator, given, name in stages(link.estimator, view):
                if is_new(name, estimator.transform(given.X)):
                    yield from stage_charts(estimator, given, name)


def _predictions(name: str, outcome: Outcome) -> Part:
    assessment = outcome.assessment
    if isinstance(merit := assessment.held_out.merit, ClassMerit):
        return performance.confusion(name, merit, "third")
    parts = scored_parts(assessment)
    chart = performance.agreement(name, assessment.reference.name, parts, size="third")
    error = "RMSEP" if assessment.test else "RMSECV"
    chart.caption = f"{error} {cell_text(error, merit.rmse)}"
    return chart
