"""What a careful chemometrician would point out about a calibration."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy.special import softmax

from spectraline_models.exported import DataWarning
from spectraline_models.training.assessment import Assessment, Scored
from spectraline_models.training.problem import Problem, name_rows
from spectraline_models.training.samples import FEW_OF_A_CLASS
from spectraline_models.training.targets import Reference
from spectraline_models.validate.folds import Indices
from spectraline_models.validate.merit import RegressionMerit
from spectraline_schemas.manifest import ClassTarget, Target
from spectraline_schemas.spectra import Spectra

SUSPECT_SIGMAS = 4.5
SUSPECT_CHANCE = 0.01
USELESS_R2 = 0.1
FEWEST_TEST_ROWS = 10


@contextmanager
def hearing(texts: list[str]) -> Iterator[None]:
    """Add to `texts`, once each, what estimators warn of within the block."""
    with warnings.catch_warnings(record=True, action="always", category=DataWarning) as heard:
        yield
    texts += sorted({str(each.message) for each in heard if isinstance(each.message, DataWarning)})
    for each in heard:
        if not isinstance(each.message, DataWarning):
            warnings.showwarning(each.message, each.category, each.filename, each.lineno)


def cautions(assessment: Assessment, target: Target, spectra: Spectra) -> Iterator[str]:
    name, held_out = target.name, assessment.held_out
    merit = held_out.merit
    if assessment.test and merit.n < FEWEST_TEST_ROWS:
        yield (
            f"The figures of {name} rest on too few test rows ({merit.n}) to trust. Hold out "
            f"{FEWEST_TEST_ROWS} or more, or leave out --split to cross-validate on all the rows."
        )
    if isinstance(merit, RegressionMerit):
        if merit.r2 < USELESS_R2:
            yield (
                f"The model of {name} is no better than always answering the mean "
                f"(R² {merit.r2:.2f}). Do not grade with it; check that each lab value belongs "
                "to its spectrum."
            )
    else:
        labels, counts = np.unique(assessment.calibration.measured, return_counts=True)
        guess = float(np.mean(held_out.measured == labels[counts.argmax()]))
        if merit.accuracy <= guess + 2 * math.sqrt(guess * (1 - guess) / merit.n):
            yield (
                f"The model of {name} is no better than always answering the commonest class "
                f"({merit.accuracy:.0%} right against {guess:.0%}, within chance). Do not grade "
                "with it; check the labels, or add samples."
            )
        found = dict(zip(labels.tolist(), counts.tolist(), strict=True))
        sizes = {label: found.get(label, 0) for label in assessment.reference.classes or ()}
        if rare := [f"{label} ({size})" for label, size in sizes.items() if size < FEW_OF_A_CLASS]:
            yield (
                f"Classes of {name} with too few calibration rows to learn: {', '.join(rare)}. "
                f"Add samples, for at least {FEW_OF_A_CLASS} of each."
            )
    scored = filter(None, (assessment.cross_validation, assessment.test))
    suspects = np.concatenate([_suspects(part, target) for part in scored])
    if len(suspects):
        yield (
            f"Suspect lab values of {name}, far from what their spectra predict: "
            f"{name_rows(spectra, suspects)}. They were kept; check them, and empty the cell of "
            "any that is wrong."
        )


def unearned_grades(problem: Problem) -> Iterator[str]:
    """Limits in the wrong unit, or for another target, would send every item to one outlet."""
    if problem.grades is None:
        return
    ruled = {condition.target for rule in problem.grades.rules for condition in rule.conditions}
    references = [reference for reference in problem.references if reference.name in ruled]
    earned = Reference.graded(references, problem.grades).values[problem.calibration]
    if unearned := [name for name in problem.grades.names if name not in earned]:
        yield (
            f"No calibration row's lab values earn the grade {' or '.join(unearned)}. Check the "
            "limits in --grades, or add such samples: the model is untried there."
        )


def _suspects(scored: Scored, target: Target) -> Indices:
    """The rows whose reference value is hard to believe, the worst first."""
    if isinstance(target, ClassTarget):
        chances = softmax(np.nan_to_num(scored.outputs, neginf=-1e9) * target.sharpness, axis=1)
        stated = scored.measured[:, None] == np.array(target.classes)
        doubt = (
            SUSPECT_CHANCE
            / (len(target.classes) - 1)
            / np.maximum((chances * stated).sum(axis=1), 1e-300)
        )
    else:
        errors = scored.predicted - scored.measured
        errors = np.abs(errors - np.median(errors))
        # For normal errors, sd = the 80th percentile of their sizes / 1.28.
        sigma = max(np.quantile(errors, 0.8) / 1.28, 0.01 * scored.measured.std(), 1e-300)
        doubt = errors / (SUSPECT_SIGMAS * sigma)
    worst = np.argsort(-doubt, kind="stable")
    suspects: Indices = scored.rows[worst[doubt[worst] > 1]]
    return suspects
