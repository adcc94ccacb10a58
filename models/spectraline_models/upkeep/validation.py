"""Does a model still hold on new samples? Significance checks in the manner of ISO 12099."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from spectraline_models.training.assessment import figures
from spectraline_models.training.problem import name_rows
from spectraline_models.upkeep.checks import Check, CheckSet
from spectraline_models.validate.merit import class_merit, regression_merit
from spectraline_schemas.manifest import NumericTarget
from spectraline_schemas.spectra import Floats

ALPHA = 0.05
FEWEST_SAMPLES = 20


@dataclass(frozen=True)
class Finding:
    """A figure, and the range within which chance can explain it."""

    name: str
    value: float
    low: float
    high: float
    advice: str
    """What to do if it is significant."""

    @property
    def significant(self) -> bool:
        return not self.low <= self.value <= self.high


@dataclass(frozen=True)
class Validation:
    name: str
    figures: dict[str, Any]
    findings: list[Finding]


def validate(checked: CheckSet) -> tuple[list[Validation], list[str]]:
    """Each target's figures and findings, and the warnings. Outliers of the gates count too."""
    validations, warnings = [], list(checked.warnings)
    if count := checked.outliers.sum():
        warnings.append(
            f"The gates flag {count:,} of {len(checked.spectra):,} spectra, which count here but "
            "would not be graded on the line. If they are from another instrument, use `transfer`."
        )
    for check in checked.checks:
        target, n_samples = check.target, check.samples.max() + 1
        if n_samples < FEWEST_SAMPLES:
            warnings.append(
                f"Only {n_samples} samples have a value of {target.name}; it takes "
                f"{FEWEST_SAMPLES} to trust these checks."
            )
        if not isinstance(target, NumericTarget):
            validations.append(_classes(check))
            continue
        validations.append(_numbers(check, target))
        errors = check.predicted - check.measured
        if len(errors) > 2 and np.any(far := abs(errors - errors.mean()) > 3 * errors.std(ddof=1)):
            warnings.append(
                f"Errors of {target.name} beyond 3 SEP; check their lab values: "
                f"{name_rows(checked.spectra, check.rows[far])}."
            )
    return validations, warnings


def bias_finding(check: Check) -> Finding:
    """The bias confidence limit is t·SEP/√n. Replicates count as one sample."""
    errors = check.predicted - check.measured
    limit = _margin(check, (errors - errors.mean()) / len(errors), 1)
    return Finding("bias", float(errors.mean()), -limit, limit, "`spectraline adjust` removes it")


def slope_finding(check: Check) -> Finding:
    """The slope of measured on predicted may differ from 1 by t·s_res/√Σ(ŷ − mean ŷ)²."""
    x, y = check.predicted - check.predicted.mean(), check.measured - check.measured.mean()
    slope = float(x @ y / (x @ x))
    residuals = y - slope * x
    replicated = check.samples.max() + 1 < len(x)
    leverage = x / (x @ x) if replicated else 1 / math.sqrt(len(x) * (x @ x))
    limit = _margin(check, leverage * residuals, 2)
    return Finding("slope", slope, 1 - limit, 1 + limit, "`spectraline adjust` corrects it")


def _margin(check: Check, influences: Floats, n_fitted: int) -> float:
    """t times the standard error of an estimate to which each row adds its influence."""
    sums = np.bincount(check.samples, influences)
    freedom = len(sums) - n_fitted
    error = math.sqrt(sums @ sums * len(sums) / freedom)
    rounding = 1e-6 * float(np.abs(check.measured).max()) ** (2 - n_fitted)
    return float(stats.t.isf(ALPHA / 2, freedom) * error) + rounding


def _numbers(check: Check, target: NumericTarget) -> Validation:
    merit, n_samples = regression_merit(check.measured, check.predicted), check.samples.max() + 1
    findings = [bias_finding(check)] if n_samples >= 2 else []
    if n_samples >= 3 and np.ptp(check.predicted) > 0:
        findings.append(slope_finding(check))
    expected: Any = target.figures.get("cross_validation")
    if n_samples >= 2 and expected and expected["sep"]:
        # The unexplained error confidence limit: the calibration's SEP times √F.
        limit = expected["sep"] * math.sqrt(stats.f.isf(ALPHA, n_samples - 1, expected["n"] - 1))
        findings.append(Finding("sep", merit.sep, 0, limit, "add such samples, and train again"))
    coverage = float(np.mean(np.abs(check.predicted - check.measured) <= target.half_width))
    return Validation(target.name, figures(merit) | {"coverage": coverage}, findings)


def _classes(check: Check) -> Validation:
    merit = class_merit(check.measured, check.predicted, getattr(check.target, "classes", None))
    findings = []
    expected: Any = check.target.figures.get("cross_validation")
    if expected:
        # The calibration's own accuracy is uncertain too, hence the beta-binomial.
        n, right = check.samples.max() + 1, expected["accuracy"] * expected["n"]
        least = stats.betabinom.ppf(ALPHA, n, right + 0.5, expected["n"] - right + 0.5) / n
        advice = "add such samples, and train again"
        findings.append(Finding("accuracy", merit.accuracy, float(least), 1, advice))
    return Validation(check.target.name, figures(merit), findings)
