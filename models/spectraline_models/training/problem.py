"""What is to be learnt: the rows, their targets and groups, and which rows are held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spectraline_models.recipes.schema import Recipe
from spectraline_models.runtime.grades import Grades
from spectraline_models.training.holding_out import hold_out
from spectraline_models.training.options import Options, parse_range
from spectraline_models.training.samples import find_samples
from spectraline_models.training.targets import Reference, read_reference
from spectraline_models.validate.folds import Indices
from spectraline_schemas.errors import InputError
from spectraline_schemas.manifest import MAX_CLASSES, MAX_TARGETS
from spectraline_schemas.spectra import Spectra

MIN_ROWS = 10
"""Fewer residuals cannot give a 90 % interval."""
MIN_GROUPS = 3
MOST = 0.8
"""The share of a study's range that data must span for the range to apply."""


@dataclass(frozen=True, eq=False)
class Problem:
    spectra: Spectra
    """Every row, cut to the range and rounded to float32 as on the line."""
    references: list[Reference]
    groups: Indices
    """Calibration rows with the same number are replicates, and stay in one fold."""
    calibration: Indices
    test: Indices
    """Empty without a split."""
    grades: Grades | None
    options: Options
    warnings: list[str] = field(default_factory=list)

    def rows(self, reference: Reference) -> tuple[Indices, Indices]:
        """The calibration and test rows that have a value of this target."""
        known = reference.known
        return self.calibration[known[self.calibration]], self.test[known[self.test]]

    def for_recipe(self, recipe: Recipe) -> Problem:
        """This problem as the recipe poses it: in its range, with grades as classes if it asks."""
        problem = self
        if recipe.range and not self.options.range:
            try:
                problem = replace(self, spectra=crop(self.spectra, recipe.range))
            except InputError:
                note = (
                    f"The data lie outside the range of recipe {recipe.name}; all bands are used."
                )
                problem = replace(self, warnings=[*self.warnings, note])
        elif recipe.study_range_nm and not self.options.range:
            problem = self._within(recipe.study_range_nm, recipe.name)
        if recipe.classify_grades and self.grades:
            graded = Reference.graded(self.references, self.grades)
            problem = replace(problem, references=[graded], grades=None)
        for reference in problem.references:
            problem._check_enough(reference)
        return problem

    def _within(self, ends_nm: tuple[float, float], study: str) -> Problem:
        """Cut to a study's range if the instrument is of the same kind, and else say so."""
        (low, high), spectra = ends_nm, self.spectra
        first, last = spectra.axis[[0, -1]]
        if spectra.unit == "nm" and min(last, high) - max(first, low) >= MOST * (high - low):
            return replace(self, spectra=crop(spectra, ends_nm))
        note = (
            f"Recipe {study} was made for {low:g} to {high:g} nm, and the data covers {first:g} to "
            f"{last:g} {spectra.unit}, so all its bands are used. --range chooses others."
        )
        return replace(self, warnings=[*self.warnings, note])

    def _check_enough(self, reference: Reference) -> None:
        rows, source = self.rows(reference)[0], self.spectra.source
        n_groups = len(np.unique(self.groups[rows]))
        if len(rows) < MIN_ROWS or n_groups < MIN_GROUPS:
            raise InputError(
                f"{source} has {len(rows)} calibration rows of {n_groups} different samples or "
                f"groups with a value of {reference.name}. Training needs at least {MIN_ROWS} "
                f"rows of {MIN_GROUPS}, and rows with the same id, group or spectrum count as one "
                "sample. Remove any copied rows, measure more, or hold fewer out."
            )
        if len(values := np.unique(reference.values[rows])) < 2:
            raise InputError(
                f"{source}: {reference.name} is {values[0]} in every calibration row, so there "
                "is nothing to learn. Add samples that differ."
            )
        if reference.classes and len(values) > min(MAX_CLASSES, len(rows) // 2):
            raise InputError(
                f"{source}: {reference.name} has {len(values):,} different labels in "
                f"{len(rows):,} rows, too many to learn as classes. Is it the right column?"
            )


def pose(spectra: Spectra, targets: Sequence[str], options: Options) -> Problem:
    """Read the targets, find the replicates and split the rows."""
    if not 1 <= len(targets) <= MAX_TARGETS:
        raise InputError(f"Name from 1 to {MAX_TARGETS} columns with --target.")
    read = (
        read_reference(spectra, target, options.classify) for target in _listed(spectra, targets)
    )
    references = list({reference.name: reference for reference in read}.values())
    if empty := [reference.name for reference in references if not reference.known.any()]:
        raise InputError(f"{spectra.source} has no value of {empty[0]}; fill in its column.")
    classes = {reference.name: reference.classes for reference in references}
    grades = None if options.grades is None else Grades(options.grades, classes)
    if options.range:
        spectra = crop(spectra, parse_range(options.range))
    with np.errstate(over="ignore"):
        spectra = replace(spectra, values=spectra.values.astype(np.float32, copy=False))

    warnings = [gap for reference in references for gap in reference.gaps()]
    finite = np.isfinite(spectra.values).all(axis=1)
    if not finite.all():
        warnings.append(
            "Spectra with empty or infinite bands are left out: "
            f"{name_rows(spectra, np.flatnonzero(~finite))}.{_complete_range(spectra)}"
        )
    usable = np.flatnonzero(finite & np.any([r.known for r in references], axis=0))
    if len(usable) < MIN_ROWS:
        raise InputError(
            f"{spectra.source} has {len(usable)} complete spectra with a lab value; training "
            f"needs at least {MIN_ROWS}. Measure more, or fill in the gaps."
            + _complete_range(spectra)
        )
    groups = np.full(len(spectra), -1)
    groups[usable], doubts = find_samples(spectra, usable, references, options.group)
    calibration, test, left_out = hold_out(spectra, usable, references, groups[usable], options)
    warnings += doubts + left_out
    if len(shared := test[np.isin(groups[test], groups[calibration])]):
        warnings.append(
            "Some test rows are duplicates or replicates of calibration rows, which "
            f"flatters the test figures: {name_rows(spectra, shared)}."
        )
    if MIN_ROWS <= len(calibration) < len(usable):
        # Again without the other rows, which must have no say in the folds.
        groups[calibration] = find_samples(spectra, calibration, references, options.group)[0]
    return Problem(spectra, references, groups, calibration, test, grades, options, warnings)


def crop(spectra: Spectra, ends: tuple[float, float]) -> Spectra:
    """The bands from one end to the other, inclusive."""
    axis = spectra.axis
    start, stop = np.searchsorted(axis, ends[0]), np.searchsorted(axis, ends[1], side="right")
    if stop - start < 2:
        raise InputError(
            f"{spectra.source} covers {axis[0]:g} to {axis[-1]:g} {spectra.unit}, and has fewer "
            f"than 2 bands from {ends[0]:g} to {ends[1]:g}; choose a range inside it."
        )
    return replace(spectra, axis=axis[start:stop], values=spectra.values[:, start:stop])


def name_rows(spectra: Spectra, rows: Indices, most: int = 8) -> str:
    """The first few rows' sample ids, for a message."""
    names = ", ".join(spectra.ids[row] for row in rows[:most])
    return f"{names} and {len(rows) - most:,} more" if len(rows) > most else names


def _listed(spectra: Spectra, targets: Sequence[str]) -> Iterator[str]:
    """The targets, with "fat,protein" taken apart unless it is a heading or a formula."""
    for text in targets:
        yield from [text] if spectra.heading(text) or "(" in text else text.split(",")


def _complete_range(spectra: Spectra) -> str:
    """Advice on the widest range in which no spectrum has a gap, if many have one."""
    finite = np.isfinite(spectra.values)
    finite = finite[finite.any(axis=1)]
    if np.sum(finite.all(axis=1)) >= 0.9 * len(finite):
        return ""
    complete = finite.all(axis=0)
    starts, stops = np.flatnonzero(np.diff(complete, prepend=False, append=False)).reshape(-1, 2).T
    if not np.any(stops - starts >= 2):
        return ""
    widest = np.argmax(stops - starts)
    first, last = spectra.axis[[starts[widest], stops[widest] - 1]].tolist()
    return f" --range {first:.10g}-{last:.10g} avoids the empty bands."
