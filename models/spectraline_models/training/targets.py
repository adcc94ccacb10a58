"""A target's reference values: numbers from a laboratory, or classes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spectraline_models.runtime.grades import Grades
from spectraline_models.validate.reference_values import resolve_target
from spectraline_schemas.errors import InputError
from spectraline_schemas.limits import MAX_TEXT
from spectraline_schemas.spectra import Spectra


@dataclass(frozen=True, eq=False)
class Reference:
    name: str
    values: NDArray[Any]
    """One for each row: float64 with NaN for a gap, or text with ""."""
    sources: list[str]
    """The columns or formulas that they came from."""
    classes: list[str] | None = None
    """None for a numeric target."""
    rules: str | None = None
    """The grade rules that made the classes, which are then in the rules' order."""

    @property
    def known(self) -> NDArray[np.bool_]:
        known: NDArray[np.bool_] = (
            np.isfinite(self.values) if self.classes is None else self.values != ""
        )
        return known

    def gaps(self) -> Iterator[str]:
        """A warning, if some rows have no value."""
        if count := np.sum(~self.known):
            share = f"{count:,} of {len(self.values):,}"
            yield f"{share} rows have no {self.name} and are left out for it."

    @classmethod
    def graded(cls, references: Sequence[Reference], grades: Grades) -> Self:
        """The grades that the lab values earn, as a class target."""
        labels = grades.of({reference.name: reference.values for reference in references})
        labels[~np.all([reference.known for reference in references], axis=0)] = ""
        name = references[0].name if len(references) == 1 else "grade"
        sources = [source for reference in references for source in reference.sources]
        return cls(name, labels.astype(str), sources, grades.names, grades.text)


def read_reference(spectra: Spectra, target: str, classify: bool = False) -> Reference:
    """A column, or a formula over columns. Text gives classes, and so do numbers if `classify`."""
    name, values = resolve_target(target, spectra)
    if len(name) > MAX_TEXT:
        raise InputError(f"{spectra.source}: shorten the target's name to {MAX_TEXT} characters.")
    if values.dtype.kind in "fiu" and not classify:
        return Reference(name, values.astype(np.float64), [target])
    labels = [_label(value) for value in values.tolist()]
    classes = sorted(set(labels) - {""})
    words = [label for label in classes if not _is_number(label)]
    codes = [label for label in classes if re.fullmatch(r"0\d+|\d{16,}|.*,\d{3}", label)]
    if not classify and len(classes) - len(words) > max(len(words), 4):
        if not words and not codes:  # The rows that made the column text have been left out.
            numbers = [float(label.replace(",", ".") or "nan") for label in labels]
            return Reference(name, np.array(numbers), [target])
        cell = (words or codes)[0]
        raise InputError(
            f"{spectra.source}, sample {spectra.ids[labels.index(cell)]}: "
            f"{name} is {cell!r}, which is not a number. Correct the cell or "
            "leave it empty; if the values are classes, give --classify."
        )
    spellings: dict[str, str] = {}
    for label in classes:
        if (other := spellings.setdefault(label.casefold(), label)) != label and len(label) > 2:
            raise InputError(
                f"{spectra.source}: {name} holds both {other!r} and {label!r}; spell each class "
                "one way."
            )
    if any(len(label) > MAX_TEXT for label in classes):
        raise InputError(
            f"{spectra.source}: shorten the labels in {name} to {MAX_TEXT} characters."
        )
    return Reference(name, np.array(labels), [target], classes)


def _label(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}" if np.isfinite(value) else ""
    return str(value).strip()


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text.replace(",", "."))))
    except ValueError:
        return False
