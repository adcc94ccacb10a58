"""Pair a model's predictions with new lab values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_models.runtime.grades import Grades
from spectraline_models.runtime.model import Model
from spectraline_models.runtime.predictions import Predictions
from spectraline_models.training.holding_out import TEST_WORDS, split_words
from spectraline_models.training.problem import name_rows
from spectraline_models.training.replicates import fingerprints
from spectraline_models.training.samples import named_samples
from spectraline_models.training.targets import Reference, read_reference
from spectraline_models.validate.folds import Indices
from spectraline_schemas.errors import InputError
from spectraline_schemas.manifest import ClassTarget, Target
from spectraline_schemas.spectra import Spectra


@dataclass(frozen=True, eq=False)
class Check:
    """One target's lab values and predictions, for the rows that have both."""

    target: Target
    rows: Indices
    measured: NDArray[Any]
    predicted: NDArray[Any]
    samples: Indices
    """Replicates have the same number."""


@dataclass(frozen=True, eq=False)
class CheckSet:
    spectra: Spectra
    predictions: Predictions
    checks: list[Check]
    warnings: list[str]

    @property
    def outliers(self) -> NDArray[np.bool_]:
        flagged: NDArray[np.bool_] = np.array(self.predictions.status) == "outlier"
        return flagged


def check_set(
    model: Model,
    spectra: Spectra,
    columns: Sequence[str] = (),
    split: str | None = None,
    group: str | None = None,
) -> CheckSet:
    """Predict spectra that have lab values.

    `columns` name the targets' columns, in the model's order, if they differ from training's.
    With `split`, only the rows which that column marks as test are used. Spectra that the model
    was trained on are left out.
    """
    targets = model.manifest.targets
    if len(columns) not in (0, len(targets)):
        names = ", ".join(target.name for target in targets)
        raise InputError(f"Give --target once for each of the model's targets, in order: {names}.")
    if split:
        spectra = spectra.take(np.isin(split_words(spectra, split), TEST_WORDS))
        if not len(spectra):
            raise InputError(f"{spectra.source}: column {split!r} marks no row as test.")
    checks, warnings = [], []
    if np.any(seen := _seen(model, spectra)):
        if seen.all():
            raise InputError(
                f"The model was trained on these spectra of {spectra.source}, so they would "
                "flatter it. Give it new samples; `inspect` shows its cross-validated error."
            )
        warnings.append(f"Spectra that the model was trained on are left out: {seen.sum():,}.")
        spectra = spectra.take(~seen)
    predictions = model.predict(spectra)
    valid = np.array(predictions.status) != "invalid"
    if not valid.all():
        invalid = name_rows(spectra, np.flatnonzero(~valid))
        warnings.append(f"Spectra with empty or infinite bands are left out: {invalid}.")
    for index, target in enumerate(targets):
        sources = columns[index : index + 1] or target.sources or [target.name]
        if not columns and spectra.heading(target.name) and len(sources) == 1:
            sources = [target.name]
        if not columns and "(" not in sources[0] and not spectra.heading(sources[0]):
            warnings.append(f"{spectra.source} has no column {target.name}, which is skipped.")
            continue
        reference = _reference(spectra, target, sources)
        warnings += reference.gaps()
        if isinstance(target, ClassTarget):
            reference = _respelled(reference, target.classes)
            if unknown := sorted(set(reference.values.tolist()) - {"", *target.classes}):
                warnings.append(
                    f"The model has no class {' or '.join(map(repr, unknown[:5]))} of "
                    f"{target.name}, so those rows count as wrong. Its classes are: "
                    f"{', '.join(target.classes)}."
                )
        if len(rows := np.flatnonzero(valid & reference.known)):
            predicted = np.asarray(predictions.targets[target.name][0])[rows]
            samples, doubts = named_samples(spectra, rows, [reference], group)
            checks.append(Check(target, rows, reference.values[rows], predicted, samples))
            warnings += [doubt for doubt in doubts if doubt not in warnings]
    if not checks:
        names = ", ".join(target.name for target in targets)
        raise InputError(
            f"{spectra.source} has no lab values of {names}. Add them as a column or with --lab, "
            "or name their column with --target."
        )
    return CheckSet(spectra, predictions, checks, warnings)


def _seen(model: Model, spectra: Spectra) -> NDArray[np.bool_]:
    adapt = model.adapter_for(spectra)
    return np.isin(fingerprints(adapt(row[None]) for row in spectra.values), model.seen)


def _respelled(reference: Reference, classes: Sequence[str]) -> Reference:
    """With labels in the model's letter case."""
    spellings = {name.casefold(): name for name in classes}
    labels = [
        label if label in classes else spellings.get(label.casefold(), label)
        for label in reference.values.tolist()
    ]
    return replace(reference, values=np.array(labels))


def _reference(spectra: Spectra, target: Target, sources: Sequence[str]) -> Reference:
    if not isinstance(target, ClassTarget):
        reference = read_reference(spectra, sources[0])
        if reference.classes:
            raise InputError(
                f"{spectra.source}: {reference.name} holds text such as "
                f"{reference.classes[-1]!r}; write numbers, or leave the cells empty."
            )
        return reference
    if target.rules:
        references = [read_reference(spectra, source) for source in sources]
        if len(references) == 1:  # The rules know it by the name that it had in training.
            references = [replace(references[0], name=target.name)]
        if len(references) > 1 or not references[0].classes:
            classes = {reference.name: reference.classes for reference in references}
            return Reference.graded(references, Grades(target.rules, classes))
    return read_reference(spectra, sources[0], classify=True)
