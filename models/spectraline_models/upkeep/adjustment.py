"""Correct a model's bias, and its slope, from a few new lab values: y = a + bŷ."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from spectraline_models.runtime.folding import affine
from spectraline_models.runtime.model import Model
from spectraline_models.runtime.steps import Step
from spectraline_models.training.assessment import figures
from spectraline_models.training.problem import name_rows
from spectraline_models.training.uncertainty import COVERAGE, conformal_half_width
from spectraline_models.upkeep.checks import Check, CheckSet
from spectraline_models.upkeep.regating import regated
from spectraline_models.upkeep.validation import slope_finding
from spectraline_models.validate.merit import regression_merit
from spectraline_schemas.errors import InputError
from spectraline_schemas.manifest import NumericTarget
from spectraline_schemas.spectra import Floats

MANY_OUTLIERS = 1 / 3
"""If the gates flag this share, it is the instrument or the product that has moved."""
FEWEST_TO_MOVE_GATES = 3
MUCH_WIDER = 3.0
GROSS_ERROR = 5.0
"""A lab value this many half-widths from the others' trend is taken for a slip."""


class Line(NamedTuple):
    intercept: float
    slope: float


def adjust(
    model: Model, checked: CheckSet, slope: bool | None = None
) -> tuple[Model, dict[str, Line]]:
    """The adjusted model, and each numeric target's correction.

    Unless `slope` says, it is fitted only if that predicts left-out samples better than the bias
    alone: from a few samples, a slope is mostly noise.
    """
    checks = [check for check in checked.checks if isinstance(check.target, NumericTarget)]
    if not checks:
        raise InputError(
            "A model of classes has no bias or slope; add the new samples and train again."
        )
    spectra, warnings, steps = checked.spectra, list(checked.warnings), list(model.steps)
    rows = np.unique(np.concatenate([check.rows for check in checks]))
    flagged = rows[checked.outliers[rows]]
    if len(flagged) > MANY_OUTLIERS * len(rows) and len(flagged) >= FEWEST_TO_MOVE_GATES:
        X = model.adapter_for(spectra)(spectra.values[rows])
        steps = regated(model, X)
        warnings.append(
            f"The gates flagged {len(flagged)} of these {len(rows)} spectra, and were moved to "
            "accept such spectra. If they are from another instrument, `transfer` does better."
        )
        flagged = rows[np.array(model.derive("", steps=steps).predict(X).status) != "ok"]
    if len(flagged):
        warnings.append(f"Left out, as the gates flag them: {name_rows(spectra, flagged)}.")

    lines, targets = {}, {target.name: target for target in model.manifest.targets}
    for check in checks:
        target = check.target
        assert isinstance(target, NumericTarget)
        check = _keep(check, ~np.isin(check.rows, flagged))
        if not len(check.rows):
            raise InputError(
                f"{spectra.source}: the gates flag every spectrum with a value of {target.name}. "
                f"Check the measurements; it takes {FEWEST_TO_MOVE_GATES} to move the gates."
            )
        if np.any(slips := _slips(check, target)):
            names = name_rows(spectra, check.rows[slips])
            warnings.append(f"Left out, as their {target.name} is far from the others': {names}.")
            check = _keep(check, ~slips)
        line, left_out = _fit(check, slope)
        lines[target.name], output = line, f"adjusted{len(steps)}"
        correction = affine(np.array([[line.slope]]), np.array([line.intercept]))
        steps.append(Step(correction, (target.output,), output, "classifier"))
        targets[target.name] = updated = _updated(target, output, line, check, left_out)
        if updated.half_width > MUCH_WIDER * target.half_width:
            warnings.append(
                f"Even corrected, the interval of {target.name} widens from ± "
                f"{target.half_width:.3g} to ± {updated.half_width:.3g}. Check the lab values and "
                "their unit; if they are right, add these samples and train again."
            )
    change = "; ".join(f"{name} → {a:.4g} + {b:.4g} × {name}" for name, (a, b) in lines.items())
    fields = {"steps": steps, "targets": list(targets.values()), "warnings": warnings}
    return model.derive(f"adjusted: {change}", **fields), lines


def _keep(check: Check, mask: NDArray[np.bool_]) -> Check:
    return replace(
        check,
        rows=check.rows[mask],
        measured=check.measured[mask],
        predicted=check.predicted[mask],
        samples=np.unique(check.samples[mask], return_inverse=True)[1],
    )


def _slips(check: Check, target: NumericTarget) -> NDArray[np.bool_]:
    """Lab values, such as one with a misplaced point, that no bias or slope could explain."""
    errors = check.measured - check.predicted
    distances = np.abs(errors - np.median(errors))
    usual = max(target.half_width, 2 * np.median(distances), 1e-6 * np.abs(check.measured).max())
    slips: NDArray[np.bool_] = distances > GROSS_ERROR * usual
    return slips


def _fit(check: Check, with_slope: bool | None) -> tuple[Line, Floats | None]:
    """The line, and each row's prediction by a line that was fitted without its sample."""
    x, y, n_samples = check.predicted, check.measured, check.samples.max() + 1
    can_slope = n_samples >= 3 and np.ptp(x) > 0

    def line(rows: NDArray[np.bool_], sloped: bool) -> Line:
        dx = x[rows] - x[rows].mean()
        b = float(dx @ y[rows] / (dx @ dx)) if sloped and np.ptp(dx) > 0 else 1.0
        return Line(float(y[rows].mean() - b * x[rows].mean()), b)

    def left_out(sloped: bool) -> Floats:
        predictions, folds = np.empty(len(x)), check.samples % 100
        for fold in np.unique(folds):
            a, b = line(folds != fold, sloped)
            predictions[folds == fold] = a + b * x[folds == fold]
        return predictions

    everything = np.ones(len(x), dtype=bool)
    if with_slope and not (can_slope and line(everything, True).slope > 0):
        raise InputError(
            f"A slope for {check.target.name} needs at least 3 samples whose lab values rise "
            "with their predictions; add samples that span the range, or give --no-slope."
        )
    if with_slope is None and can_slope and line(everything, True).slope > 0:
        gains = np.linalg.norm(left_out(True) - y) < np.linalg.norm(left_out(False) - y)
        with_slope = bool(gains and (n_samples >= 10 or slope_finding(check).significant))
    return line(everything, bool(with_slope)), left_out(bool(with_slope)) if n_samples > 1 else None


def _updated(
    target: NumericTarget, output: str, line: Line, check: Check, left_out: Floats | None
) -> NumericTarget:
    """The target with its new interval: the wider of the old one and what the new samples show."""
    n_samples = check.samples.max() + 1
    # The correction is itself uncertain, by one sample's error over √n.
    half_width = target.half_width * line.slope * math.sqrt(1 + 1 / n_samples)
    merit = {}
    if left_out is not None:
        errors = left_out - check.measured
        shown = conformal_half_width(errors)
        if n_samples < 20:
            shown = stats.norm.ppf(0.5 + COVERAGE / 2) * np.sqrt(np.mean(errors**2))
        half_width = max(half_width, float(shown))
        merit = figures(regression_merit(check.measured, left_out))
        merit["scored_on"] = "each sample left out in turn"
    if expected := target.figures.get("cross_validation"):
        merit["cross_validation"] = expected
    return target.model_copy(update={"output": output, "half_width": half_width, "figures": merit})
