"""A sample of the calibration spectra, followed through a fitted chain."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_models.compare.names import step_name
from spectraline_models.training.assessment import Assessment
from spectraline_models.training.fitting import Link
from spectraline_models.training.problem import Problem
from spectraline_models.training.targets import Reference
from spectraline_models.validate.folds import Indices
from spectraline_schemas.spectra import AxisUnit, Floats

MAX_ROWS = 200


@dataclass(frozen=True, eq=False)
class View:
    """Some rows at one point of a chain."""

    X: Floats
    axis: Floats
    unit: AxisUnit | None
    """None once the columns are features, which `axis` then numbers from 1."""
    reference: Reference
    rows: Indices
    n_calibration: int
    """How many rows these were drawn from."""

    @classmethod
    def measured(cls, problem: Problem, reference: Reference) -> View:
        """Calibration rows that are spread evenly over the target's values."""
        every, spectra = problem.rows(reference)[0], problem.spectra
        rows = every[np.argsort(reference.values[every], kind="stable")]
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MAX_ROWS)).round().astype(np.intp)]
        X = spectra.values[rows].astype(np.float64)
        return cls(X, spectra.axis, spectra.unit, reference, rows, len(every))

    @property
    def y(self) -> NDArray[Any]:
        return self.reference.values[self.rows]

    def of_bands(self, bands: Indices) -> View:
        return replace(self, X=self.X[:, bands], axis=self.axis[bands])


def trace(problem: Problem, assessment: Assessment) -> list[tuple[Link, View]]:
    """Each link of the chain, with what it is given."""
    first, *others = assessment.fit.links
    steps = [(first, View.measured(problem, assessment.reference))]
    for link in others:
        before, view = steps[-1]
        X = before.estimator.transform(view.X)
        if link.axis is None:
            view = replace(view, X=X, axis=np.arange(1.0, X.shape[1] + 1), unit=None)
        else:
            view = replace(view, X=X, axis=link.axis)
        steps.append((link, view))
    return steps


def pretreated(steps: list[tuple[Link, View]]) -> tuple[str, View] | None:
    """The pretreatments' names and their result, or those of a blend's heaviest member."""
    names = [
        step_name(link.method, link.estimator) for link, _ in steps if link.stage == "preprocess"
    ]
    learner, view = steps[-1]
    if members := getattr(learner.estimator, "members_", None):
        treat = members[0].pretreat
        if treat.operations():
            axis = view.axis[slice(*treat.trim)] if treat.trim else view.axis
            names.append(str(treat._replace(scaled=False)))
            return " → ".join(names), replace(view, X=treat(view.X), axis=axis)
    return (" → ".join(names), steps[len(names)][1]) if names else None
