"""Train a model: fit each target, set its intervals and the gates, and say what to beware of."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xxhash
from threadpoolctl import threadpool_limits

from spectraline_models.recipes.schema import Recipe, load_recipe
from spectraline_models.runtime.model import Model
from spectraline_models.runtime.predictions import Predictions
from spectraline_models.runtime.steps import Step
from spectraline_models.training.assessment import Assessment, assess, figures
from spectraline_models.training.cautions import cautions, hearing, unearned_grades
from spectraline_models.training.gates import fit_gate, variation
from spectraline_models.training.options import Options
from spectraline_models.training.problem import Problem, name_rows, pose
from spectraline_models.training.replicates import fingerprints
from spectraline_models.training.uncertainty import conformal_half_width, fit_sharpness
from spectraline_schemas.manifest import SPECTRUM, ClassTarget, NumericTarget, Target
from spectraline_schemas.spectra import Spectra

DEFAULT_RECIPE = "auto"
GATE = "gate"


@dataclass(frozen=True, eq=False)
class Training:
    """A model, and all that went into it."""

    model: Model
    recipe: Recipe
    problem: Problem
    assessments: list[Assessment]
    """One for each of the model's targets, in order."""

    @property
    def warnings(self) -> list[str]:
        return self.model.manifest.warnings

    @cached_property
    def predictions(self) -> Predictions:
        """The model's answer for every row of `problem.spectra`, with its gates and intervals."""
        return self.model.predict(self.problem.spectra)


def train(
    spectra: Spectra,
    targets: Sequence[str],
    recipe: Recipe | str | os.PathLike[str] = DEFAULT_RECIPE,
    options: Options | None = None,
    progress: Callable[[str], object] = lambda _: None,
) -> Training:
    """Train a model of the target columns. `progress` hears each target's name as work begins."""
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    options = options or Options()
    if recipe.split and not options.split:
        share = recipe.test_size if options.test_size is None else options.test_size
        options = replace(options, split=recipe.split, test_size=share)
    problem = pose(spectra, targets, options).for_recipe(recipe)
    assessments, warnings = [], list(problem.warnings)
    with hearing(warnings):
        for reference in problem.references:
            progress(reference.name)
            assessments.append(assess(recipe, problem, reference))
    problem = replace(problem, warnings=warnings)
    return Training(assemble(recipe, problem, assessments), recipe, problem, assessments)


def assemble(recipe: Recipe, problem: Problem, assessments: Sequence[Assessment]) -> Model:
    """The model file. Nothing in it but its figures and warnings depends on the test rows."""
    spectra, rows = problem.spectra, problem.calibration
    with threadpool_limits(1):  # As in `assess`: the same bytes on any number of cores.
        gate = fit_gate(spectra.values[rows], problem.groups[rows])
        spread = variation(spectra.values[rows])
    steps = [Step(gate, (SPECTRUM,), GATE, "preprocess")]
    targets, warnings = [], list(problem.warnings)
    for index, assessment in enumerate(assessments):
        targets.append(_target(assessment, f"y{index}"))
        steps += assessment.fit.steps(targets[-1].output)
        warnings += cautions(assessment, targets[-1], spectra)
    warnings += unearned_grades(problem)
    used = np.concatenate([rows, problem.test])
    blocks = np.array_split(used, len(used) // 1024 + 1)
    statistics = np.concatenate([gate.build()(spectra.values[block]) for block in blocks])
    if len(odd := used[statistics.max(axis=1) > 1]):
        warnings.append(
            "Some spectra are unlike the rest, and would be outliers on the line: "
            f"{name_rows(spectra, odd)}. They were kept; check how they were measured."
        )
    return Model.from_steps(
        spectra.axis,
        steps,
        targets,
        bands=np.unique(np.concatenate([assessment.fit.bands for assessment in assessments])),
        variation=spread,
        seen=fingerprints(spectra.values[row] for row in rows),
        axis_unit=spectra.unit,
        quantity=spectra.quantity,
        gates=[GATE],
        grades=problem.grades.text if problem.grades else None,
        recipe=recipe.model_dump(mode="json", exclude_defaults=True),
        data_digest=_digest(problem),
        warnings=warnings,
    )


def _target(assessment: Assessment, output: str) -> Target:
    reference, nested = assessment.reference, assessment.cross_validation
    assert nested is not None
    fields: dict[str, Any] = {
        "name": reference.name,
        "output": output,
        "sources": reference.sources,
        "method": str(assessment.fit),
        "figures": figures(assessment.held_out.merit)
        | {
            "scored_on": "test rows" if assessment.test else "nested cross-validation",
            "cross_validation": figures(nested.merit),
            "n_calibration": len(nested.rows),
            "n_missing": int(np.sum(~reference.known)),
        },
    }
    if nested.classes is None:
        half_width = conformal_half_width(nested.predicted - nested.measured)
        return NumericTarget(half_width=half_width, **fields)
    truth = np.argmax(nested.measured[:, None] == np.array(nested.classes), axis=1)
    sharpness = fit_sharpness(nested.outputs, truth)
    return ClassTarget(classes=nested.classes, sharpness=sharpness, rules=reference.rules, **fields)


def _digest(problem: Problem) -> str:
    digest = xxhash.xxh3_64(problem.spectra.axis.tobytes())
    for row in problem.calibration:
        digest.update(problem.spectra.values[row].tobytes())
    for reference in problem.references:
        digest.update(repr(reference.values[problem.calibration].tolist()).encode())
    return digest.hexdigest()
