"""Fit a recipe to one target, and score it on rows that none of its choices has seen."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from spectraline_models.recipes.schema import Recipe
from spectraline_models.training.fitting import Fit, fit_recipe
from spectraline_models.training.problem import Problem
from spectraline_models.training.targets import Reference
from spectraline_models.validate.folds import Indices, default_folds
from spectraline_models.validate.merit import (
    ClassMerit,
    RegressionMerit,
    class_merit,
    regression_merit,
)
from spectraline_schemas.manifest import Figures
from spectraline_schemas.spectra import Floats

LARGE = 8_000_000
"""Above this many numbers, folds run one at a time to bound memory, and BLAS uses the cores."""


@dataclass(frozen=True, eq=False)
class Scored:
    """Predictions for some rows, beside their reference values."""

    rows: Indices
    measured: NDArray[Any]
    outputs: Floats
    """One column of values, or a score for each of `classes`."""
    classes: list[str] | None

    @property
    def predicted(self) -> NDArray[Any]:
        if self.classes is None:
            return self.outputs[:, 0]
        labels: NDArray[Any] = np.array(self.classes)[self.outputs.argmax(axis=1)]
        return labels

    @property
    def merit(self) -> RegressionMerit | ClassMerit:
        if self.classes is None:
            return regression_merit(self.measured, self.predicted)
        return class_merit(self.measured, self.predicted, self.classes)


@dataclass(frozen=True, eq=False)
class Assessment:
    reference: Reference
    fit: Fit
    """On all the calibration rows."""
    calibration: Scored
    """The fit's own rows, which flatter it."""
    cross_validation: Scored | None
    """Nested: each fold repeats every choice without the rows that it predicts."""
    test: Scored | None

    @property
    def held_out(self) -> Scored:
        """What the reported figures come from: the test rows, or else nested cross-validation."""
        scored = self.test or self.cross_validation
        assert scored is not None
        return scored


def assess(
    recipe: Recipe, problem: Problem, reference: Reference, *, nested: bool = True
) -> Assessment:
    """Fit and score one of the `references` of `problem.for_recipe(recipe)`.

    Without `nested`, cross-validation is skipped if there are test rows to score instead.
    """
    calibration, test = problem.rows(reference)
    X, y, options = problem.spectra.values, reference.values, problem.options
    held_out = []
    if nested or not len(test):
        folds = default_folds(y[calibration], problem.groups[calibration], options.folds)
        held_out = [folds == fold for fold in range(folds.max() + 1)]
    large = len(calibration) * X.shape[1] > LARGE
    # One BLAS thread each: small products run faster so, and the same on any number of cores.
    with threadpool_limits(None if large else 1):
        fit, *fold_fits = Parallel(1 if large else options.n_jobs, prefer="threads")(
            delayed(_fit)(recipe, problem, reference, rows)
            for rows in [calibration, *(calibration[~mask] for mask in held_out)]
        )

    def score(rows: Indices) -> Scored:
        return Scored(rows, y[rows], fit.outputs(X[rows]), fit.classes)

    cross_validation = None
    if held_out:
        outputs = np.full((len(calibration), len(fit.classes or [None])), -np.inf)
        for mask, other in zip(held_out, fold_fits, strict=True):
            if isinstance(other, str):
                outputs[mask, fit.classes.index(other)] = 0
            else:
                columns = [fit.classes.index(name) for name in other.classes or ()] or [0]
                outputs[np.ix_(mask, columns)] = other.outputs(X[calibration[mask]])
        cross_validation = Scored(calibration, y[calibration], outputs, fit.classes)
    tested = score(test) if len(test) else None
    return Assessment(reference, fit, score(calibration), cross_validation, tested)


def figures(merit: RegressionMerit | ClassMerit) -> Figures:
    """Figures of merit as JSON, which has null for what is undefined."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return {name: plain(value) for name, value in asdict(merit).items()}


def _fit(recipe: Recipe, problem: Problem, reference: Reference, rows: Indices) -> Fit | str:
    """The recipe fitted to `rows` or, if they are all of one class, that class."""
    y = reference.values[rows]
    if reference.classes and np.all(y == y[0]):
        return str(y[0])
    options = problem.options
    return fit_recipe(
        recipe,
        problem.spectra.values[rows],
        y,
        problem.spectra.axis,
        problem.groups[rows],
        random_state=options.seed,
        effort=options.effort,
        n_jobs=options.n_jobs,
        class_order=tuple(reference.classes or ()) if reference.rules else None,
    )
