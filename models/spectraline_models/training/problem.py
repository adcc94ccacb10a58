"""What is to be learnt: the rows, their targets and groups, and which rows are held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_models.recipes.schema import Recipe
from spectraline_models.runtime.grades import Grades
from spectraline_models.training.options import Options, parse_range
from spectraline_models.training.replicates import Neighbours, codes, duplicates, merged
from spectraline_models.training.targets import Reference, read_reference
from spectraline_models.validate.folds import Indices
from spectraline_models.validate.splits import SPLITS, make_split
from spectraline_schemas.errors import InputError
from spectraline_schemas.manifest import MAX_CLASSES, MAX_TARGETS
from spectraline_schemas.spectra import Spectra

MIN_ROWS = 10
"""Fewer residuals cannot give a 90 % interval."""
MIN_GROUPS = 3
MOST = 0.8
"""The share of a study's range that data must span for the range to apply."""
CALIBRATION_WORDS = ("cal", "calibration", "train", "training")
TEST_WORDS = ("test", "val", "validation")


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
                f"rows of {MIN_GROUPS}; measure more, or hold fewer out."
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
    classes = {reference.name: reference.classes for reference in references}
    grades = None if options.grades is None else Grades(options.grades, classes)
    if options.range:
        spectra = crop(spectra, parse_range(options.range))
    with np.errstate(over="ignore"):
        spectra = replace(spectra, values=spectra.values.astype(np.float32, copy=False))

    warnings = [
        f"{count:,} of {len(spectra):,} rows have no {reference.name} and are left out for it."
        for reference in references
        if (count := np.sum(~reference.known))
    ]
    finite = np.isfinite(spectra.values).all(axis=1)
    if not finite.all():
        warnings.append(
            f"{np.sum(~finite):,} spectra with empty or infinite bands are left out: "
            f"{name_rows(spectra, np.flatnonzero(~finite))}."
        )
    usable = np.flatnonzero(finite & np.any([r.known for r in references], axis=0))
    if len(usable) < MIN_ROWS:
        raise InputError(
            f"{spectra.source} has {len(usable)} complete spectra with a lab value; training "
            f"needs at least {MIN_ROWS}. Fill in the gaps, or avoid empty bands with --range."
        )
    groups = np.full(len(spectra), -1)
    groups[usable] = _find_groups(spectra, usable, references, options, warnings)
    calibration, test = _split(spectra, usable, references, groups, options, warnings)
    if len(shared := test[np.isin(groups[test], groups[calibration])]):
        warnings.append(
            f"{len(shared):,} test rows are duplicates or replicates of calibration rows, which "
            f"flatters the test figures: {name_rows(spectra, shared)}."
        )
    if len(test) and len(calibration) >= MIN_ROWS:
        # Again without the test rows, which must have no say in the folds.
        groups[calibration] = _find_groups(spectra, calibration, references, options, [])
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


def split_words(spectra: Spectra, column: str) -> NDArray[np.str_]:
    """A column of "cal" and "test", however they are capitalised."""
    return np.array([str(word).strip().lower() for word in spectra.column(column)])


def _listed(spectra: Spectra, targets: Sequence[str]) -> Iterator[str]:
    """The targets, with "fat,protein" taken apart unless it is a heading or a formula."""
    for text in targets:
        yield from [text] if text in spectra.columns or "(" in text else text.split(",")


def _find_groups(
    spectra: Spectra,
    rows: Indices,
    references: Sequence[Reference],
    options: Options,
    warnings: list[str],
) -> Indices:
    X = spectra.values if len(rows) == len(spectra) else spectra.values[rows]
    copies = duplicates(X)
    if n_copies := len(rows) - copies.max() - 1:
        warnings.append(
            f"{n_copies:,} spectra are exact duplicates of others; each stays in its twin's fold."
        )
    groupings = [copies, codes(spectra.ids[row] for row in rows)]
    if column := options.group or spectra.metadata.get("group"):
        return merged([*groupings, codes(spectra.column(column)[rows])])

    stated, neighbours = merged(groupings), Neighbours(X)
    lab_values = codes(zip(*(r.values[rows].astype(str) for r in references), strict=True))
    groups = merged([stated, neighbours.replicates(lab_values)])
    if groups.max() + 1 < MIN_ROWS:
        groups = stated  # So few tight clusters are kinds of sample, not replicates.
    if (joined := stated.max() - groups.max()) > 0.05 * len(rows):
        warnings.append(
            f"{joined:,} rows look like replicates of others (the same lab value and nearly the "
            "same spectrum) and stay in one fold with them. If a column names the samples, "
            "give it as --group."
        )
    targets = {reference.name for reference in references}
    for name, values in spectra.columns.items():
        is_measurement = values.dtype.kind == "f" and np.any(values % 1 > 0)
        if name in targets or is_measurement or len(rows) < 30:
            continue
        grouping = codes(values[rows])
        observed, chance = neighbours.agreement(grouping)
        divided = merged([groups, grouping]).max() < 0.8 * groups.max()
        if divided and chance < 0.15 and observed > 2 * chance + 0.15:
            warnings.append(
                f"Rows with the same {name} have similar spectra. If they are replicates of one "
                f"sample or batch, the figures are too good: give --group {name}."
            )
    return groups


def _split(
    spectra: Spectra,
    rows: Indices,
    references: Sequence[Reference],
    groups: Indices,
    options: Options,
    warnings: list[str],
) -> tuple[Indices, Indices]:
    how = options.split or ("random" if options.test_size is not None else "none")
    method = how.strip().lower().replace("_", "-")
    if method in SPLITS and how not in spectra.columns:
        share = 0.25 if options.test_size is None else options.test_size
        y = _split_targets(references, rows)
        splitter = make_split(method, share, options.seed)
        kept, held_out = next(splitter.split(spectra.values[rows], y, groups[rows]))
        return rows[kept], rows[held_out]
    if method == "none":
        return rows, rows[:0]
    try:
        words = split_words(spectra, how)[rows]
    except InputError as error:
        raise InputError(f"{error} --split also takes: {', '.join(SPLITS)}.") from None
    calibration, test = np.isin(words, CALIBRATION_WORDS), np.isin(words, TEST_WORDS)
    others = ", ".join(map(repr, np.unique(words[~calibration & ~test])[:5].tolist()))
    if not calibration.any():
        raise InputError(
            f"{spectra.source}: column {how!r} marks no row as cal; fill it with cal and test."
        )
    if others:
        count = np.sum(~calibration & ~test)
        warnings.append(f"{count:,} rows are neither cal nor test ({others}) and are left out.")
    return rows[calibration], rows[test]


def _split_targets(references: Sequence[Reference], rows: Indices) -> NDArray[Any]:
    """What a split balances: the first target if it is a class, and else every numeric one."""
    if references[0].classes:
        return references[0].values[rows]
    Y = np.column_stack([r.values[rows] for r in references if not r.classes])
    return np.where(np.isnan(Y), np.nanmedian(Y, axis=0), Y)
