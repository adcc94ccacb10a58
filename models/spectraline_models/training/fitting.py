"""Fit one recipe to one target. Every choice is made here, from the rows given and no others."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor
from sklearn.utils.validation import has_fit_parameter

from spectraline_models.learn.pls_kernel import rmsecv
from spectraline_models.learn.plsda import cross_validated_accuracy
from spectraline_models.recipes.schema import Choice, Recipe
from spectraline_models.runtime.folding import fold
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.steps import Step, chain, plan, run_stages
from spectraline_models.validate.folds import Indices, default_folds
from spectraline_models.validate.targets import indicators, is_classes
from spectraline_schemas.errors import InputError
from spectraline_schemas.manifest import SPECTRUM, STAGES, Stage
from spectraline_schemas.spectra import Floats

SCREENING_FOLDS = 10
SCREENING_COMPONENTS = 20
ROUNDING = 1e-7
"""The line's float32 loses differences under this share of a value."""


class Trial(NamedTuple):
    """Something that a search tried."""

    name: str
    error: float
    """RMSECV, or the share misclassified, in the search's own folds. It flatters the winner."""
    weight: float
    """Its share in the model: 0 if it lost."""


class Link(NamedTuple):
    """A fitted estimator of a chain."""

    method: str
    estimator: Any
    stage: Stage
    axis: Floats | None
    """The positions of its input's columns, or None once they are no longer bands."""


@dataclass(eq=False)
class Fit:
    """A recipe's fitted estimators, in order. The last is the learner."""

    bands: Floats
    """The positions that reach the learner, or the last features that are made from bands."""
    links: list[Link] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    classes: list[str] | None = None
    """What each column of the output scores. None for a numeric target."""

    def __str__(self) -> str:
        *transformers, last = self.links
        learner = getattr(last.estimator, "description_", last.method)
        if components := getattr(last.estimator, "n_components_", None):
            learner += f", {components} component{'s' * (components > 1)}"
        return " → ".join([*(link.method for link in transformers), learner])

    def steps(self, output: str) -> list[Step]:
        """The chain as runtime steps, from the spectrum to the array called `output`."""
        learner = self.links[-1].estimator
        branches = hasattr(learner, "export_steps")
        operations: dict[Stage, list[Operation]] = {}
        for stage in STAGES:
            links = [link for link in self.links[: -1 if branches else None] if link.stage == stage]
            exported = [operation for link in links for operation in link.estimator.export()]
            operations[stage] = fold(exported, links[0].estimator.n_features_in_) if links else []
        scores = output
        steps: list[Step] = []
        if self.classes and self.classes != list(learner.classes_):
            scores = f"{output}_sorted"
            indices = np.searchsorted(learner.classes_, self.classes)
            steps = [Step(Operation("take", {"indices": indices}), (scores,), output, "classifier")]
        if not branches:
            return chain(operations, scores) + steps
        before = chain(operations, f"{output}_input")
        source, start = (before[-1].output, before[-1].stage) if before else (SPECTRUM, STAGES[0])
        for step in learner.export_steps(source, scores):
            before.append(step._replace(stage=max(step.stage, start, key=STAGES.index)))
        return before + steps

    def outputs(self, X: Floats) -> Floats:
        """What the line would compute: one column of values, or a score for each of `classes`."""
        return run_stages(plan(self.steps("y"), ["y"]), X)["y"].astype(np.float64)


def fit_recipe(
    recipe: Recipe,
    X: Floats,
    y: NDArray[Any],
    axis: Floats,
    groups: Indices | None = None,
    **supplied: Any,
) -> Fit:
    """Fit spectra X to numbers or labels y.

    `supplied` goes to every estimator that takes it: `random_state`, `n_jobs`, `effort` and, for
    classes that are grades, `class_order`.
    """
    fitter = _Fitter(y, groups, supplied)
    check_learner(recipe, fitter.classify)
    state = fitter.extend(_State([], X, axis), recipe.pretreatments, "preprocess")
    trials: list[Trial] = []
    if recipe.try_pretreatments:
        state, trials = fitter.best(state, recipe.try_pretreatments)
    # A selector that counts its bands by a learner's score asks this one, before it is tuned.
    judge = fitter.make(recipe.learner, state) if recipe.tuner else None
    state = fitter.extend(state, recipe.selectors, "selector", estimator=judge)
    name, tuning = recipe.learner.method, {}
    if recipe.tuner:
        name = f"{name} tuned by {recipe.tuner.method}"
        tuning = {"tuner": fitter.make(recipe.tuner, state)}
    learner = fitter.make(recipe.learner, state, **tuning)
    links = [*state.links, fitter.fit(name, learner, state, "classifier")]

    bands = getattr(learner, "positions_", None) if state.axis is not None else None
    if bands is None:
        bands = next(link.axis for link in reversed(links) if link.axis is not None)
    classes = None
    if fitter.classify:
        order = supplied.get("class_order") or learner.classes_
        classes = [str(label) for label in order if label in learner.classes_]
    return Fit(bands, links, trials + getattr(learner, "trials_", []), classes)


def check_learner(recipe: Recipe, classify: bool) -> None:
    """Refuse, before any search, a learner that is for the other kind of target."""
    if is_regressor(recipe.learner.make(classify)) and classify:
        raise InputError(
            f"{recipe.learner.method} predicts numbers, not classes; choose another recipe."
        )


class _State(NamedTuple):
    """A chain so far, and what it makes of the training spectra."""

    links: list[Link]
    X: Floats
    axis: Floats | None


class _Fitter:
    def __init__(self, y: NDArray[Any], groups: Indices | None, supplied: dict[str, Any]) -> None:
        self.y, self.groups, self.supplied = y, groups, supplied
        self.classify = is_classes(y)

    def make(self, choice: Choice, state: _State, **more: Any) -> Any:
        return choice.make(self.classify, axis=state.axis, **self.supplied, **more)

    def fit(self, name: str, estimator: Any, state: _State, stage: Stage) -> Link:
        grouped = {"groups": self.groups} if has_fit_parameter(estimator, "groups") else {}
        try:
            estimator.fit(state.X, self.y, **grouped)
        except ValueError as error:  # How scikit-learn's estimators refuse a setting or the data.
            raise InputError(f"Cannot fit {name}: {error}") from error
        return Link(name, estimator, stage, state.axis)

    def extend(self, state: _State, choices: Sequence[Choice], stage: Stage, **more: Any) -> _State:
        for choice in choices:
            link = self.fit(choice.method, self.make(choice, state, **more), state, stage)
            X, axis = link.estimator.transform(state.X), state.axis
            if hasattr(link.estimator, "axis_"):
                axis = link.estimator.axis_
            elif axis is not None and hasattr(link.estimator, "get_support"):
                axis = axis[link.estimator.get_support()]
            elif X.shape != state.X.shape:
                axis = None
            state = _State([*state.links, link], X, axis)
        return state

    def best(
        self, start: _State, sequences: Sequence[Sequence[Choice]]
    ) -> tuple[_State, list[Trial]]:
        """The sequence after which PLS cross-validates best. Those that do not fit are skipped."""
        folds = default_folds(self.y, self.groups, SCREENING_FOLDS)
        errors: dict[str, float] = {}
        winner = refusal = None
        for sequence in sequences:
            try:
                state = self.extend(start, sequence, "preprocess")
            except InputError as error:
                refusal = error
                continue
            if sequence and np.ptp(state.X, axis=0).max() <= ROUNDING * np.abs(state.X[0]).max():
                refusal = InputError(
                    f"After {sequence[-1]}, the spectra are all alike; try other pretreatments."
                )
                continue
            if self.classify:
                Y = indicators(self.y)
                curve = 1 - cross_validated_accuracy(state.X, Y, folds, SCREENING_COMPONENTS)
            else:
                curve = rmsecv(state.X, self.y, folds, SCREENING_COMPONENTS)
            name = " → ".join(map(str, sequence)) or "no pretreatment"
            errors[name] = float(curve.min())
            merit = errors[name], curve.argmin()
            if winner is None or merit < winner[0]:
                winner = merit, name, state
        if winner is None:
            raise InputError(str(refusal))
        trials = [Trial(name, error, float(name == winner[1])) for name, error in errors.items()]
        return winner[2], trials
