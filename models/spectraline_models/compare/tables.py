"""The rows of each kind of table."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_models.compare.cells import Row
from spectraline_models.compare.names import chain_name, ranges_name
from spectraline_models.compare.outcome import Outcome
from spectraline_models.features.correlation import correlations
from spectraline_models.select.base import largest
from spectraline_models.training.assessment import Scored
from spectraline_models.training.fitting import Link
from spectraline_models.validate.merit import ClassMerit, regression_merit
from spectraline_schemas.spectra import Floats

CHOICES = {
    "n_modes_": "Modes",
    "n_components_": "Components",
    "k_": "k",
    "C_": "C",
    "gamma_": "Gamma",
}
N_FREQUENT = 6


def summary(name: str, outcome: Outcome) -> Iterator[Row]:
    """Only the figures from rows that no choice has seen."""
    assessment, grades = outcome.assessment, outcome.problem.grades
    scored, merit = assessment.held_out, assessment.held_out.merit
    row: Row = {"Recipe": name, "Bands": len(assessment.fit.bands), "n": merit.n}
    if isinstance(merit, ClassMerit):
        row["Accuracy %"] = 100 * merit.accuracy
    else:
        row["RMSEP" if assessment.test else "RMSECV"] = merit.rmse
        row |= {"R²": merit.r2, "Bias": merit.bias, "SEP": merit.sep, "RPD": merit.rpd}
        if grades and len(outcome.problem.references) == 1:
            target = assessment.reference.name
            same = grades.of({target: scored.predicted}) == grades.of({target: scored.measured})
            row["Right grade %"] = 100 * float(same.mean())
    yield row | {"Chain": chain_name(assessment.fit)}


def models(name: str, outcome: Outcome) -> Iterator[Row]:
    """What a chain chose, and how well it does."""
    assessment = outcome.assessment
    row: Row = {"Method": name, "Bands": len(assessment.fit.bands)}
    for link in assessment.fit.links:
        row |= _choices(link)
    fitted, held_out = assessment.calibration.merit, assessment.held_out.merit
    if isinstance(fitted, ClassMerit) or isinstance(held_out, ClassMerit):
        row["Calibration %"] = _accuracy(assessment.calibration)
        if assessment.test:
            error = outcome.learner_error
            row["CV %"] = None if error is None else 100 * (1 - error)
        row["Test %" if assessment.test else "CV %"] = _accuracy(assessment.held_out)
    elif assessment.test:
        row |= {"Rc": fitted.r, "Rp": held_out.r, "R²p": held_out.r2, "RMSEC": fitted.rmse}
        row |= {"RMSECV": outcome.learner_error, "RMSEP": held_out.rmse}
    else:
        row |= {"Rc": fitted.r, "Rcv": held_out.r, "R²c": fitted.r2, "R²cv": held_out.r2}
        row |= {"RMSEC": fitted.rmse, "RMSECV": held_out.rmse}
    yield row


def classes(name: str, outcome: Outcome) -> Iterator[Row]:
    """The share of each class that was recognised."""
    assessment = outcome.assessment
    held_out = "test" if assessment.test else "CV"
    for part, scored in ("calibration", assessment.calibration), (held_out, assessment.held_out):
        if isinstance(merit := scored.merit, ClassMerit):
            recalls = zip(merit.classes, merit.recall, strict=True)
            shares = {f"{label} %": 100 * recall for label, recall in recalls}
            yield {"Method": name, "Rows": part} | shares | {"All classes %": _accuracy(scored)}


def samples(name: str, outcome: Outcome) -> Iterator[Row]:
    """How the split divided the rows."""
    problem, reference = outcome.problem, outcome.assessment.reference
    calibration, test = problem.rows(reference)
    parts = {"calibration": calibration, "test": test, "all": np.concatenate([calibration, test])}
    for part, rows in parts.items() if len(test) else [("all", calibration)]:
        y = reference.values[rows]
        row: Row = {"Rows": part, "Count": len(rows)}
        if reference.classes:
            yield row | {f"n {label}": int(np.sum(y == label)) for label in reference.classes}
        else:
            spread = y.std(ddof=1) if len(y) > 1 else None
            yield row | {"Lowest": y.min(), "Highest": y.max(), "Mean": y.mean(), "SD": spread}


def modes(name: str, outcome: Outcome) -> Iterator[Row]:
    """How each VMD mode correlates with the target. Modes count from 0, as in a recipe."""
    for link in outcome.assessment.fit.links:
        vmd = link.estimator
        for mode in range(vmd.n_modes_) if hasattr(vmd, "peaks_") else ():
            yield {
                "Mode": mode,
                "Cycles a band": vmd.centres_[mode],
                f"Bands with |r| > {vmd.threshold_:.3f}": int(vmd.counts_[mode]),
                "Peak |r|": vmd.peaks_[mode],
                "Kept": "yes" if mode == vmd.mode_ else "",
            }


def entropies(name: str, outcome: Outcome) -> Iterator[Row]:
    """Each range's singular entropy, and a straight line from it alone to the target."""
    assessment = outcome.assessment
    *links, learner = assessment.fit.links
    if not links or links[-1].method != "singular-entropy" or assessment.reference.classes:
        return
    calibration, test = assessment.calibration, assessment.test
    E, y = outcome.features(calibration.rows), calibration.measured
    r = correlations(E, y)
    slopes = r * y.std() / np.where(r, E.std(axis=0), 1)

    def lines(features: Floats) -> Floats:
        return np.asarray((features - E.mean(axis=0)) * slopes + y.mean()).T

    fitted, predicted = lines(E), lines(outcome.features(test.rows)) if test else None
    for column, ends in enumerate(links[-1].estimator.ranges_):
        row = {"Range": _ranges(links[-1], [ends]), "r": r[column]}
        row["RMSEC"] = regression_merit(y, fitted[column]).rmse
        if test and predicted is not None:
            merit = regression_merit(test.measured, predicted[column])
            row |= {"Rp": merit.r, "RMSEP": merit.rmse}
        if hasattr(learner.estimator, "selected_"):
            row["Kept"] = "yes" if column in learner.estimator.selected_ else ""
        yield row


KINDS: Mapping[str, Callable[[str, Outcome], Iterator[Row]]] = {
    kind.__name__: kind for kind in (summary, models, classes, samples, modes, entropies)
}


def _choices(link: Link) -> Row:
    """What one fitted step settled on."""
    step = link.estimator
    if hasattr(step, "stability_"):
        repeats = step.stability_
        frequent = np.sort(largest(repeats.frequencies, N_FREQUENT))
        return {
            "Jaccard": repeats.jaccard,
            "Bands a run": _mean_and_sd(repeats.sizes),
            "RMSECV a run": _mean_and_sd(repeats.errors),
            "Most frequent": _ranges(link, [(band, band + 1) for band in frequent]),
        }
    if hasattr(step, "bands_"):
        return {"Ranges": _ranges(link, step.ranges_)} if hasattr(step, "ranges_") else {}
    if link.method == "pca":
        return {"PCs": step.n_components_}
    if hasattr(step, "selected_"):
        return {"Terms": len(step.selected_)}
    return {title: getattr(step, key) for key, title in CHOICES.items() if hasattr(step, key)}


def _ranges(link: Link, ranges: list[tuple[int, int]]) -> str:
    """Ranges of a step's input columns, as band positions."""
    axis = np.arange(link.estimator.n_features_in_) if link.axis is None else link.axis
    return ranges_name((axis[start], axis[stop - 1]) for start, stop in ranges)


def _mean_and_sd(values: NDArray[Any]) -> str:
    return f"{values.mean():.3g} ± {values.std(ddof=1):.2g}"


def _accuracy(scored: Scored) -> float:
    return 100 * float(np.mean(scored.predicted == scored.measured))
