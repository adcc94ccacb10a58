"""One row of a comparison: a recipe fitted to one target, or the reason why it could not be."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from spectraline_models.recipes.schema import Recipe
from spectraline_models.training.assessment import Assessment, assess
from spectraline_models.training.problem import Problem
from spectraline_models.training.targets import Reference
from spectraline_models.validate.folds import Indices, default_folds, fold_pairs
from spectraline_models.validate.merit import rmse
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats


@dataclass(frozen=True, eq=False)
class Outcome:
    recipe: Recipe
    problem: Problem
    """As the recipe poses it: in its range, and with grades as classes if it asks."""
    assessment: Assessment

    def features(self, rows: Indices) -> Floats:
        """What the learner sees of these rows."""
        X = self.problem.spectra.values[rows]
        for link in self.assessment.fit.links[:-1]:
            X = link.estimator.transform(X)
        return np.asarray(X)

    @cached_property
    def learner_error(self) -> float | None:
        """RMSECV, or the share misclassified, with the earlier steps fixed, as studies give it."""
        learner, scored = self.assessment.fit.links[-1].estimator, self.assessment.calibration
        if hasattr(learner, "search_"):
            return float(learner.search_.value)
        if hasattr(learner, "cv_accuracy_"):
            return float(1 - learner.cv_accuracy_.max())
        for curve in ("rmsecv_", "cv_errors_"):
            if hasattr(learner, curve):
                return float(getattr(learner, curve).min())
        X, y, groups = self.features(scored.rows), scored.measured, self.problem.groups[scored.rows]
        predicted = np.empty_like(y)
        n_folds = getattr(learner, "n_folds", self.problem.options.folds)
        try:
            for train, test in fold_pairs(default_folds(y, groups, n_folds)):
                grouped = {"groups": groups[train]} if has_fit_parameter(learner, "groups") else {}
                predicted[test] = clone(learner).fit(X[train], y[train], **grouped).predict(X[test])
        except ValueError:  # A fold is left with one class, or too few rows.
            return None
        return float(np.mean(predicted != y)) if scored.classes else rmse(y, predicted)


def attempt(recipe: Recipe, problem: Problem, reference: Reference) -> Outcome | str:
    try:
        return Outcome(recipe, problem, assess(recipe, problem, reference, nested=False))
    except InputError as error:
        return str(error)
