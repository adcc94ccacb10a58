"""The report of `train`: how good the model is, and how it came about."""

from collections.abc import Iterator
from functools import reduce
from pathlib import Path

import numpy as np

from spectraline_models.compare.cells import Row, cell_text
from spectraline_models.compare.names import chain_name, ranges_name, sequence_names
from spectraline_models.report import performance
from spectraline_models.report.learning import coefficients, tuning
from spectraline_models.report.methods import stage_charts, stages
from spectraline_models.report.page import (
    Cautions,
    Facts,
    Heading,
    Headline,
    Listing,
    Part,
    Section,
    write_page,
)
from spectraline_models.report.performance import (
    CALIBRATION,
    NESTED,
    TEST,
    scored_parts,
    unseen_parts,
)
from spectraline_models.report.samples import (
    chosen_bands,
    overview,
    quantity_of,
    runs_of,
    spectra_chart,
)
from spectraline_models.report.trace import pretreated, trace
from spectraline_models.runtime.grades import Grades
from spectraline_models.training.assessment import Assessment, Scored
from spectraline_models.training.pipeline import Training
from spectraline_models.validate.merit import ClassMerit, class_merit
from spectraline_schemas.manifest import ClassTarget, NumericTarget, Target

N_SHOWN = 8
"""Rows of a long list that are shown without a click."""
MAX_LISTED = 200


def write_training_report(training: Training, path: Path) -> None:
    problem = training.problem
    targets = list(zip(training.assessments, training.model.manifest.targets, strict=True))
    sections = [Section("Summary", _summary(training, targets))]
    for assessment, target in targets:
        sections.append(Section(f"Predicting {target.name}", _target(training, assessment, target)))
    if problem.grades:
        sections.append(Section("Grades", _grades(training.assessments, problem.grades)))
    sections += [
        Section("Outlier gates", _gates(training)),
        Section("Data", overview(problem, problem.references)),
        Section("Model", [_provenance(training)]),
    ]
    write_page(path, "Calibration report", problem.spectra, sections)


def _summary(training: Training, targets: list[tuple[Assessment, Target]]) -> Iterator[Part]:
    for assessment, target in targets:
        if len(targets) > 1:
            yield Heading(target.name)
        yield from _verdict(assessment, target)
    if training.warnings:
        yield Heading("Cautions")
        yield Cautions(training.warnings)


def _verdict(assessment: Assessment, target: Target) -> Iterator[Part]:
    scored, merit = assessment.held_out, assessment.held_out.merit
    how = f"It was scored on {merit.n:,} test rows, which took no part in making it."
    if not assessment.test:
        how = f"It was scored on {merit.n:,} rows, each predicted by a model made without it."
    if isinstance(merit, ClassMerit):
        recalls = zip(merit.classes, merit.recall, strict=True)
        worst = sorted((share, name) for name, share in recalls if np.isfinite(share))[:4]
        shares = {f"of {name} recognised": _percent(share) for share, name in worst}
        yield Headline({"Accuracy": _percent(merit.accuracy)} | shares)
        yield f"The model predicts {target.name} as one of {len(merit.classes)} classes. {how}"
    elif isinstance(target, NumericTarget):
        figures = {"RMSEP" if assessment.test else "RMSECV": merit.rmse, "R²": merit.r2}
        figures |= {"Bias": merit.bias, "RPD": merit.rpd}
        cells = {name: cell_text(name, v) for name, v in figures.items() if np.isfinite(v)}
        yield Headline(cells | {"90 % interval": f"± {cell_text('', target.half_width)}"})
        if assessment.test:
            inside = np.abs(scored.predicted - scored.measured) <= target.half_width
            how += f" The interval held the lab value in {_percent(inside.mean())} of them."
        lab = assessment.calibration.measured
        yield f"The model predicts {target.name} from {lab.min():.4g} to {lab.max():.4g}. {how}"


def _grades(assessments: list[Assessment], grades: Grades) -> Iterator[Part]:
    yield f"The grade of each prediction, against that of the lab value. Rules: {grades.text}"
    unseen = {each.reference.name: unseen_parts(each) for each in assessments}
    for title in (NESTED, TEST):
        parts = {name: each[title] for name, each in unseen.items() if title in each}
        rows = reduce(np.intersect1d, (part.rows for part in parts.values())) if parts else ()
        if len(parts) == len(unseen) and len(rows):
            masks = {name: np.isin(part.rows, rows) for name, part in parts.items()}
            actual = grades.of({name: part.measured[masks[name]] for name, part in parts.items()})
            given = grades.of({name: part.predicted[masks[name]] for name, part in parts.items()})
            yield performance.confusion(title, class_merit(actual, given, grades.names))


def _target(training: Training, assessment: Assessment, target: Target) -> Iterator[Part]:
    problem, unseen = training.problem, unseen_parts(assessment)
    yield Listing(
        [{"Rows": name} | _figures(part) for name, part in scored_parts(assessment).items()]
    )
    if isinstance(target, ClassTarget):
        for name, part in unseen.items():
            merit = class_merit(part.measured, part.predicted, part.classes)
            yield performance.confusion(f"Confusion matrix: {name.lower()}", merit)
        yield performance.confidence(assessment.held_out, target.sharpness, wide=len(unseen) > 1)
    else:
        limits = problem.grades.limits(target.name) if problem.grades else []
        title = "Predicted against measured"
        yield performance.agreement(title, target.name, unseen, target.half_width, limits)
        yield performance.residuals(target.name, unseen, target.half_width)
    if misses := _misses(training, assessment):
        yield Listing(misses, "The samples that were predicted worst")
    yield from _method(training, assessment)
    yield from _trials(assessment, sequence_names(training.recipe))


def _figures(scored: Scored) -> Row:
    merit = scored.merit
    if isinstance(merit, ClassMerit):
        recalls = list(zip(merit.classes, merit.recall, strict=True))
        shares = {f"Recall of {name} %": 100 * share for name, share in recalls}
        return {"n": merit.n, "Accuracy %": 100 * merit.accuracy} | shares
    # Least squares has no bias on its own rows, but for rounding error.
    bias = merit.bias if abs(merit.bias) > 1e-4 * merit.rmse else 0
    errors = {"RMSE": merit.rmse, "Bias": bias, "SEP": merit.sep}
    return (
        {"n": merit.n}
        | errors
        | {"R": merit.r, "R²": merit.r2, "Slope": merit.slope, "RPD": merit.rpd}
    )


def _misses(training: Training, assessment: Assessment) -> list[Row]:
    found = []
    for name, part in unseen_parts(assessment).items():
        measured, predicted = part.measured, part.predicted
        errors = measured != predicted if part.classes else np.abs(predicted - measured)
        for at in np.argsort(-errors.astype(float), kind="stable")[
            : MAX_LISTED if part.classes else N_SHOWN
        ]:
            if errors[at]:
                sample = {"Sample": training.problem.spectra.ids[part.rows[at]], "Rows": name}
                found.append(sample | {"Lab value": measured[at], "Predicted": predicted[at]})
    return found


def _method(training: Training, assessment: Assessment) -> Iterator[Part]:
    fit, steps = assessment.fit, trace(training.problem, assessment)
    (_, measured), (last, features) = steps[0], steps[-1]
    learner, quantity = last.estimator, quantity_of(training.problem.spectra)
    yield Heading("Method")
    yield f"Chosen: {chain_name(fit)}. {getattr(learner, 'verdict_', '')}"
    chosen = {"Kept": fit.bands}
    if members := getattr(learner, "members_", []):
        chosen = {member.name: features.axis[member.bands] for member in members[:N_SHOWN]}
    if treated := pretreated(steps):
        names, view = treated
        whose = "The heaviest member’s steps" if len(members) > 1 else "Steps"
        yield spectra_chart("Before pretreatment", measured, quantity)
        yield spectra_chart("After pretreatment", view, note=f"{whose}: {names}. ")
    else:
        yield spectra_chart("Spectra", measured, quantity, "No pretreatment was used. ")
    if any(len(bands) < len(measured.axis) for bands in chosen.values()):
        yield chosen_bands(measured, chosen, quantity)
    if len(fit.bands) < len(measured.axis):
        yield Facts({"Bands in use": ranges_name(runs_of(fit.bands, measured.axis))})
    for link, view in steps:
        for stage in stages(link.estimator, view):
            yield from stage_charts(*stage)
    yield from tuning({last.method: learner}, bool(fit.classes))
    yield from coefficients(learner, features)


def _trials(assessment: Assessment, names: dict[str, str]) -> Iterator[Part]:
    if not (trials := sorted(assessment.fit.trials, key=lambda t: (-t.weight, t.error))):
        return
    heading, factor = ("CV error %", 100) if assessment.fit.classes else ("RMSECV", 1)
    rows: list[Row] = [
        {"Candidate": names.get(name, name), heading: factor * error}
        | {"Share of the model %": 100 * weight or None}
        for name, error, weight in trials
    ]
    shown = max(N_SHOWN, sum(trial.weight > 0 for trial in trials))
    yield Heading("What was tried")
    yield "These errors guided the search, so they flatter its winners. Quote the figures above."
    yield Listing(rows[:shown])
    if others := rows[shown:]:
        yield Listing(others, f"The other {len(others):,} candidates")


def _gates(training: Training) -> Iterator[Part]:
    problem, predictions = training.problem, training.predictions
    parts = {CALIBRATION: problem.calibration, TEST: problem.test}
    parts = {name: rows for name, rows in parts.items() if len(rows)}
    odd = np.array(predictions.status) != "ok"
    counts = (
        f"{odd[rows].sum():,} of {len(rows):,} {name.lower()}" for name, rows in parts.items()
    )
    yield (
        "A prediction is trusted only for a spectrum like those of the calibration. T² is a "
        "spectrum's distance from their centre, and Q is the part of it that they cannot explain. "
        "On the line, an outlier goes to the fail-safe outlet. The gates stop "
        f"{' and '.join(counts)} spectra."
    )
    t2, q = predictions.t2, predictions.q
    yield performance.gates({name: (t2[rows], q[rows]) for name, rows in parts.items()})
    outliers: list[Row] = [
        {"Sample": problem.spectra.ids[row], "Rows": name}
        | {"T² ÷ limit": float(t2[row]), "Q ÷ limit": float(q[row])}
        for name, rows in parts.items()
        for row in rows[odd[rows]][:MAX_LISTED]
    ]
    if outliers:
        yield Listing(outliers, "The outliers" * (len(outliers) > N_SHOWN))


def _provenance(training: Training) -> Facts:
    recipe, manifest = training.recipe, training.model.manifest
    steps = [*recipe.pretreatments, *recipe.selectors, recipe.learner, recipe.tuner]
    facts = {
        "Model’s hash": training.model.digest,
        "Data’s hash": manifest.data_digest,
        "Recipe": ". ".join(filter(None, [recipe.name, recipe.description])),
        "Settings": " → ".join(str(step) for step in steps if step),
        "Grades": manifest.grades or training.problem.references[0].rules,
        "Seed": str(training.problem.options.seed),
    }
    return Facts({name: text for name, text in facts.items() if text})


def _percent(share: float) -> str:
    return f"{100 * share:.1f} %"
