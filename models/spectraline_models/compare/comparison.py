"""Fit recipes and their alternatives on one split, and lay the results out as tables."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from spectraline_models.compare.cells import Row, columns_of
from spectraline_models.compare.names import split_name
from spectraline_models.compare.outcome import Outcome, attempt
from spectraline_models.compare.tables import KINDS
from spectraline_models.recipes.schema import Recipe, load_recipe
from spectraline_models.training.assessment import LARGE
from spectraline_models.training.cautions import hearing
from spectraline_models.training.fitting import check_learner
from spectraline_models.training.options import Options
from spectraline_models.training.problem import Problem, pose
from spectraline_models.training.targets import Reference
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Spectra

BASELINE = "pls"
SUMMARY = "Summary"


@dataclass(frozen=True, eq=False)
class Table:
    recipe: str
    """Empty for a summary."""
    target: str
    title: str
    kind: str
    """One of `KINDS`."""
    rows: list[Row]
    outcomes: dict[str, Outcome]
    """The fitted chains behind the rows, by name."""
    notes: list[str]

    @property
    def heading(self) -> str:
        return f"{self.title}: {self.target}" + (f" ({self.recipe})" if self.recipe else "")

    @property
    def columns(self) -> dict[str, list[Any]]:
        return columns_of(self.rows)


@dataclass(frozen=True, eq=False)
class Comparison:
    problem: Problem
    """The rows and the split that every table shares."""
    tables: list[Table]
    """Each recipe's own, and then for each target a summary of the recipes beside plain PLS."""
    warnings: list[str]

    @property
    def split(self) -> str:
        """How the figures were obtained, and which to trust."""
        problem, options = self.problem, self.problem.options
        if not len(problem.test):
            return (
                f"{len(problem.calibration):,} rows in {options.folds} folds, each of which "
                "repeats every choice. Compare methods on the CV figures."
            )
        return (
            f"{len(problem.calibration):,} calibration and {len(problem.test):,} test rows "
            f"({split_name(problem)}). Compare methods on the test figures: the CV "
            "ones flatter any step that chose bands or settings on the calibration rows."
        )


class _Job(NamedTuple):
    recipe: Recipe
    problem: Problem
    reference: Reference

    @property
    def key(self) -> tuple[str, str, bool]:
        """The same for rows that would fit the same model."""
        parts = self.recipe.model_dump_json(exclude={"name", "description"})
        return parts, self.reference.name, self.reference.classes is None


class _Draft(NamedTuple):
    recipe: str
    target: str
    title: str
    kind: str
    jobs: dict[str, _Job]


def compare(
    spectra: Spectra,
    targets: Sequence[str],
    recipes: Sequence[Recipe | str | os.PathLike[str]],
    progress: Callable[[int, int], object] = lambda done, total: None,
    **options: Any,
) -> Comparison:
    """Make every table of the recipes. `options` are those of `Options`.

    Without a `split`, it is that of the first recipe whose study held rows out.
    `progress` hears how many fits are done, and how many there are.
    """
    chosen = [r if isinstance(r, Recipe) else load_recipe(r) for r in recipes]
    problem = pose(spectra, targets, _options(chosen, options))
    drafts, cautions = _plan(_named_apart(chosen), problem)
    jobs = {job.key: job for draft in drafts for job in draft.jobs.values()}
    n_jobs = 1 if problem.spectra.values.size > LARGE else problem.options.n_jobs
    results: dict[tuple[str, str, bool], Outcome | str] = {}
    progress(0, len(jobs))
    with threadpool_limits(None if n_jobs == 1 else 1), hearing(cautions):
        parallel = Parallel(n_jobs, prefer="threads", return_as="generator")
        for key, result in zip(
            jobs, parallel(delayed(attempt)(*j) for j in jobs.values()), strict=True
        ):
            results[key] = result
            progress(len(results), len(jobs))
        tables = [_fill(draft, results) for draft in drafts]
    if not any(table.rows for table in tables):
        raise InputError(tables[-1].notes[0])
    return Comparison(problem, tables, cautions)


def _options(recipes: Sequence[Recipe], given: dict[str, Any]) -> Options:
    if not recipes:
        raise InputError(
            "Name at least one recipe with --recipe; `spectraline recipes` lists them."
        )
    plans = [plan for recipe in recipes for plan in (recipe.compare, recipe) if plan.split]
    given = {key: value for key, value in given.items() if value is not None}
    given.setdefault("folds", recipes[0].compare.folds)
    options = Options(**given)
    if options.split or not plans:
        return options
    return replace(
        options, split=plans[0].split, test_size=given.get("test_size", plans[0].test_size)
    )


def _named_apart(recipes: Sequence[Recipe]) -> list[Recipe]:
    """Without repeats. An edited copy that kept its original's name gets a number."""
    named: dict[str, Recipe] = {BASELINE: load_recipe(BASELINE)}
    kept = []
    for index, recipe in enumerate(recipes):
        if recipe not in recipes[:index]:
            if named.setdefault(recipe.name, recipe) != recipe:
                recipe = recipe.model_copy(update={"name": f"{recipe.name} {index + 1}"})
            kept.append(recipe)
    return kept


def _plan(recipes: Sequence[Recipe], problem: Problem) -> tuple[list[_Draft], list[str]]:
    """The tables to make, and the warnings. A recipe that cannot run is left out, if others can."""
    drafts: list[_Draft] = []
    summaries: dict[str, dict[str, _Job]] = {}
    cautions, refusals = list(problem.warnings), []
    for recipe in recipes:
        try:
            posed = problem.for_recipe(recipe)
            for reference in posed.references:
                check_learner(recipe, classify=bool(reference.classes))
        except InputError as error:
            refusals.append(f"Recipe {recipe.name} cannot be used: {error}")
            continue
        cautions += posed.warnings
        for reference in posed.references:
            graded = reference.rules and reference.name != "grade"
            target = f"{reference.name} grades" if graded else reference.name
            drafts += _drafts(_Job(recipe, posed, reference), target)
            rows = summaries.setdefault(target, {})
            rows[recipe.name] = _Job(recipe, posed, reference)
            rows[BASELINE] = rows.pop(BASELINE, _Job(load_recipe(BASELINE), problem, reference))
    if not summaries:
        raise InputError(" ".join(refusals))
    drafts += [_Draft("", target, SUMMARY, "summary", rows) for target, rows in summaries.items()]
    return drafts, list(dict.fromkeys(cautions + refusals))


def _drafts(job: _Job, target: str) -> Iterator[_Draft]:
    for plan in job.recipe.compare.tables:
        jobs = {name: job._replace(recipe=row) for name, row in plan.recipes(job.recipe).items()}
        yield _Draft(job.recipe.name, target, plan.title, plan.show, jobs)


def _fill(draft: _Draft, results: dict[tuple[str, str, bool], Outcome | str]) -> Table:
    named = {name: results[job.key] for name, job in draft.jobs.items()}
    outcomes = {name: result for name, result in named.items() if isinstance(result, Outcome)}
    notes = [f"{name} is left out: {why}" for name, why in named.items() if isinstance(why, str)]
    rows = [row for item in outcomes.items() for row in KINDS[draft.kind](*item)]
    if not rows and not notes:
        notes.append(f"This recipe has no {draft.kind} to show for this target.")
    return Table(draft.recipe, draft.target, draft.title, draft.kind, rows, outcomes, notes)
