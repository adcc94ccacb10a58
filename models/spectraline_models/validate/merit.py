"""Figures of merit. An error is prediction minus reference, and an undefined ratio is NaN."""

from dataclasses import dataclass
from math import nan, sqrt

import numpy as np
from numpy.typing import ArrayLike

from spectraline_schemas.errors import InputError


@dataclass(frozen=True)
class RegressionMerit:
    n: int
    rmse: float
    """RMSEC, RMSECV or RMSEP, as the predictions are fitted, out of fold or of test rows."""
    r: float
    """Pearson's correlation."""
    r2: float
    """1 − Σe² / Σ(y − ȳ)², which is not r squared."""
    bias: float
    slope: float
    """Of the reference regressed on the prediction."""
    sep: float
    """The errors' standard deviation."""
    rpd: float
    """The reference's standard deviation over the RMSE."""


@dataclass(frozen=True)
class ClassMerit:
    n: int
    accuracy: float
    classes: list[str]
    recall: list[float]
    """For each of `classes`, the share of its samples that were recognised."""
    confusion: list[list[int]]
    """A row for each true class, and a column for each predicted one."""


def rmse(reference: ArrayLike, predicted: ArrayLike) -> float:
    """The root mean square error."""
    return regression_merit(reference, predicted).rmse


def regression_merit(reference: ArrayLike, predicted: ArrayLike) -> RegressionMerit:
    """How well numbers were predicted."""
    y, fit = np.ravel(reference).astype(float), np.ravel(predicted).astype(float)
    n = _pairs(len(y), len(fit))
    errors = fit - y
    # Subtracting a member first makes the deviations of a constant exactly zero.
    dy, dfit, de = ((v - v[0]) - (v - v[0]).mean() for v in (y, fit, errors))
    error = sqrt(errors @ errors / n)
    return RegressionMerit(
        n=n,
        rmse=error,
        r=_ratio(dy @ dfit, sqrt((dy @ dy) * (dfit @ dfit))),
        r2=1 - _ratio(errors @ errors, dy @ dy),
        bias=float(errors.mean()),
        slope=_ratio(dy @ dfit, dfit @ dfit),
        sep=sqrt(_ratio(de @ de, n - 1)),
        rpd=_ratio(sqrt(_ratio(dy @ dy, n - 1)), error),
    )


def class_merit(
    reference: ArrayLike, predicted: ArrayLike, classes: ArrayLike | None = None
) -> ClassMerit:
    """How well labels were predicted. `classes` come first, in their order, then any others."""
    y, fit = np.ravel(reference).astype(str), np.ravel(predicted).astype(str)
    n = _pairs(len(y), len(fit))
    given = [] if classes is None else np.ravel(classes).astype(str).tolist()
    names = list(dict.fromkeys(given + np.union1d(y, fit).tolist()))
    index = {name: position for position, name in enumerate(names)}
    confusion = np.zeros((len(names), len(names)), dtype=int)
    np.add.at(confusion, ([index[label] for label in y], [index[label] for label in fit]), 1)
    return ClassMerit(
        n=n,
        accuracy=float(confusion.trace() / n),
        classes=names,
        recall=[_ratio(row[k], row.sum()) for k, row in enumerate(confusion)],
        confusion=confusion.tolist(),
    )


def _pairs(n_references: int, n_predictions: int) -> int:
    if n_references != n_predictions or not n_references:
        raise InputError(
            f"Cannot score {n_predictions} predictions against {n_references} reference values; "
            "give one of each for every sample."
        )
    return n_references


def _ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom else nan
