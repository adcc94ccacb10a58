"""Move a model to a second instrument. It takes standards measured on both, and no lab values."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from spectraline_models.runtime.model import Model
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.steps import Arrays, chain
from spectraline_models.training.assessment import figures
from spectraline_models.training.problem import name_rows
from spectraline_models.training.replicates import codes
from spectraline_models.training.uncertainty import COVERAGE
from spectraline_models.upkeep.regating import regated
from spectraline_models.upkeep.standardisation import direct, piecewise, wiener
from spectraline_models.validate.folds import Indices, fold_pairs, group_means
from spectraline_models.validate.kennard_stone import kennard_stone_order
from spectraline_models.validate.merit import class_merit, regression_merit
from spectraline_schemas.errors import InputError
from spectraline_schemas.manifest import SPECTRUM, ClassTarget, Target
from spectraline_schemas.spectra import Floats, Spectra

type Method = Literal["pds", "ds"]

FEWEST_STANDARDS = 5
MAX_STANDARDS = 200
MAX_FOLDS = 15
SHRINKAGES = (1e3, 1e-1, 1e-2, 1e-3, 1e-4, 1e-6, 1e-10)
"""From an offset alone to nearly the plain method."""
STRENGTHS = (0.5, 1.0, 0.0)
"""Of the filter. Half of it errs in other ways than none or all, and so is the safest."""
CLEAR_GAIN = 0.8
"""On so few standards, a later setting must cut the disagreement to this share to be believed."""


# Its products are too small to share among cores.
@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def transfer(
    model: Model,
    primary: Spectra,
    secondary: Spectra,
    method: Method = "pds",
    n_standards: int | None = None,
    half_window: int = 5,
) -> Model:
    """A model for the secondary instrument. Standards are paired by their sample ids.

    How much to correct is chosen by leaving standards out, and comparing what the model predicts
    for them on the two instruments. What disagreement remains widens the intervals.
    """
    Xp, Xs, warnings = _standards(model, primary, secondary, n_standards)
    fit: Callable[[Floats, Floats, float], list[Operation]] = (
        partial(piecewise, half_window=half_window) if method == "pds" else direct
    )
    expected = model.run_all(Xp)
    gate = next((s.operation for s in model.steps if s.output in model.manifest.gates), None)

    def filters(errors: Floats, strength: float) -> list[Operation]:
        if not (strength and gate and len(model.variation)):
            return []
        return [wiener(gate.arrays["mean"], model.variation, errors, strength)]

    def errors_of(rows: Indices, shrinkage: float) -> Floats:
        """What standardising leaves of the difference, for each of these standards left out."""
        P, S = Xp[rows], Xs[rows]
        return _left_out(S, lambda kept: fit(P[kept], S[kept], shrinkage)) - P

    def try_filter(errors: Floats, strength: float) -> float:
        filtered = _left_out(Xp + errors, lambda kept: filters(errors[kept], strength))
        return _disagreement(model, expected, model.run_all(filtered))

    def correction(rows: Indices) -> list[Operation]:
        standardise = fit(Xp[rows], Xs[rows], shrinkage)
        return standardise + filters(errors_of(rows, shrinkage), strength)

    everything, least = np.arange(len(Xp)), math.inf
    shrinkage, strength = SHRINKAGES[0], STRENGTHS[0]
    for amount in SHRINKAGES:
        errors = errors_of(everything, amount)
        for share in STRENGTHS:
            if (disagreement := try_filter(errors, share)) < CLEAR_GAIN * least:
                least, shrinkage, strength = disagreement, amount, share
    # Above, a standard helped to make the errors that its own filter learnt from. Not so here.
    found = model.run_all(_left_out(Xs, correction))

    name = f"standardised{len(model.steps)}"
    steps = chain({"preprocess": correction(everything)}, name)
    for step in regated(model, Xs, Xp):
        # The gates go on watching the spectrum as measured: a filter would smooth faults away.
        if step.output not in model.manifest.gates:
            step = step._replace(inputs=tuple(name if i == SPECTRUM else i for i in step.inputs))
        steps.append(step)
    targets = [_widened(t, expected[t.output], found[t.output]) for t in model.manifest.targets]
    for target in targets:
        agreement = target.figures.get("r2", target.figures.get("accuracy"))
        if isinstance(agreement, float) and agreement < 0.5:
            warnings.append(
                f"The instruments still disagree on {target.name}. Check that each id names the "
                "same sample in both files, and that the standards span the range."
            )
    change = f"transferred by {method.upper()} with {len(Xp)} standards"
    return model.derive(change, steps=steps, targets=targets, warnings=warnings)


def _left_out(X: Floats, learn: Callable[[Indices], list[Operation]]) -> Floats:
    """Each row after the operations that were learnt from the rows of the other folds."""
    result = np.empty(X.shape)
    for kept, held_out in fold_pairs(np.arange(len(X)) % MAX_FOLDS):
        block = X[held_out]
        for operation in learn(kept):
            block = operation.build()(block)
        result[held_out] = block
    return result


def _disagreement(model: Model, expected: Arrays, found: Arrays) -> float:
    """The geometric mean over the targets of the root mean square difference."""
    outputs = (target.output for target in model.manifest.targets)
    sizes = [np.linalg.norm(found[name] - expected[name]) + 1e-30 for name in outputs]
    return float(np.nan_to_num(np.exp(np.mean(np.log(sizes))), nan=np.inf))


def _widened(target: Target, expected: Floats, found: Floats) -> Target:
    """The target, less sure by as much as the instruments disagree."""
    differences = (found - expected).astype(np.float64)
    before = target.figures.get("cross_validation")
    if isinstance(target, ClassTarget):
        labels = np.array(target.classes)
        merit = figures(class_merit(labels[expected.argmax(1)], labels[found.argmax(1)], labels))
        # Noise of variance v in a logit flattens it by √(1 + πv/8) (MacKay 1992).
        variance = 2 * target.sharpness**2 * differences.var(axis=1, ddof=1).mean()
        update = {"sharpness": target.sharpness / math.sqrt(1 + math.pi * variance / 8)}
    else:
        merit, error = figures(regression_merit(expected, found)), np.mean(differences**2) ** 0.5
        added = stats.t.ppf(0.5 + COVERAGE / 2, len(differences)) * error
        update = {"half_width": math.hypot(target.half_width, added)}
        if isinstance(before, dict) and isinstance(sep := before["sep"], float):
            before = {"n": min(len(found), int(str(before["n"]))), "sep": math.hypot(sep, error)}
    merit["scored_on"] = "each standard left out in turn, against the first instrument"
    return target.model_copy(update=update | {"figures": merit | {"cross_validation": before}})


def _standards(
    model: Model, primary: Spectra, secondary: Spectra, count: int | None
) -> tuple[Floats, Floats, list[str]]:
    """The same samples from both instruments, as the model's input, with replicates averaged."""
    warnings, sides = [], []
    for spectra in (primary, secondary):
        X = model.adapter_for(spectra)(spectra.values).astype(np.float64)
        valid = np.isfinite(X).all(axis=1)
        if not valid.all():
            names = name_rows(spectra, np.flatnonzero(~valid))
            warnings.append(f"{spectra.source}: left out for their empty bands: {names}.")
        ids = spectra.take(valid).ids
        means = group_means(X[valid], codes(ids)) if ids else X[:0]
        sides.append(dict(zip(dict.fromkeys(ids), means, strict=True)))
    shared = [name for name in sides[0] if name in sides[1]]
    if len(shared) < max(FEWEST_STANDARDS, count or 0) or (count or math.inf) < FEWEST_STANDARDS:
        raise InputError(
            f"{primary.source} and {secondary.source} have {len(shared)} sample ids in common, and "
            f"a transfer needs {max(FEWEST_STANDARDS, count or 0)}. Give each standard the same "
            "id in both files."
        )
    Xp, Xs = (np.array([side[name] for name in shared]) for side in sides)
    flagged = [np.mean(np.array(model.predict(X).status) != "ok") for X in (Xp, Xs)]
    if flagged[0] > 0.5 > flagged[1]:
        raise InputError(
            f"The model's gates reject {primary.source} and accept {secondary.source}. Name first "
            "the file from the instrument that the model was trained on."
        )
    if flagged[0] > 0.5:
        warnings.append(
            f"Most of {primary.source} is unlike the training spectra. The best standards are "
            "samples of the product, measured on the instrument that the model was trained on."
        )
    chosen = np.sort(kennard_stone_order(Xp)[: min(count or MAX_STANDARDS, MAX_STANDARDS)])
    return Xp[chosen], Xs[chosen], warnings
