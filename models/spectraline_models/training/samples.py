"""Decide which rows are one sample, from what the user says and what the spectra show."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_models.training.replicates import Neighbours, codes, duplicates, merged
from spectraline_models.training.targets import Reference
from spectraline_models.validate.folds import Indices
from spectraline_schemas.spectra import Spectra

FEW_OF_A_CLASS = 5
FEWEST_CLUSTERS = 10
"""Fewer tight clusters are kinds of sample, not replicates."""


def find_samples(
    spectra: Spectra, rows: Indices, references: Sequence[Reference], column: str | None
) -> tuple[Indices, list[str]]:
    """A number for each of `rows`, which replicates share, and the warnings."""
    X = spectra.values if len(rows) == len(spectra) else spectra.values[rows]
    copies = duplicates(X)
    named, warnings = named_samples(spectra, rows, references, column)
    if n_copies := len(rows) - copies.max() - 1:
        warnings.append(
            f"Exact duplicates of other spectra: {n_copies:,}. Each stays in its twin's fold."
        )
    groups = stated = merged([copies, named])
    if column and groups.max() < named.max():
        first = np.unique(copies, return_index=True)[1][copies]
        copy = np.flatnonzero(named != named[first])[0]
        warnings.append(
            f"Spectra that occur in two groups join them into one, as {spectra.ids[rows[copy]]} "
            f"and {spectra.ids[rows[first[copy]]]} do. If that is a slip, remove the copies."
        )
    if not (column or spectra.metadata.get("group")):
        neighbours = Neighbours(X)
        groups = _with_lookalikes(stated, neighbours, rows, references)
        if (joined := stated.max() - groups.max()) > 0.05 * len(rows):
            warnings.append(
                f"{joined:,} rows look like replicates of others (the same lab value and nearly "
                "the same spectrum) and stay in one fold with them. If a column names the "
                "samples, give it as --group."
            )
        warnings += _likely_columns(spectra, rows, references, groups, neighbours)
    if np.any(whole := _in_whole_classes(groups, rows, references)):
        warnings.append(
            f"{whole.sum():,} rows are of a class that lies in one group, so cross-validation "
            "must get them wrong. Measure each class in several groups."
        )
    return groups, warnings


def named_samples(
    spectra: Spectra, rows: Indices, references: Sequence[Reference], column: str | None
) -> tuple[Indices, list[str]]:
    """As `find_samples`, but only by the group column, the lab sheet and the ids."""
    ids = codes(spectra.ids[row] for row in rows)
    if columns := [name for name in (column, spectra.metadata.get("group")) if name]:
        groups = merged([codes(spectra.column(name)[rows]) for name in columns])
        both = merged([groups, ids])
        # Ids that start again in each batch would chain all the batches into one.
        return groups if both.max() < groups.max() / 2 else both, []
    one_name = not ids.any() and _lab_values(rows, references).any()
    if one_name or _in_whole_classes(ids, rows, references).mean() > 0.5:
        return np.arange(len(rows)), [
            "The ids seem to name kinds of sample, so each row counts as a sample of its own. "
            "If some are replicates, the figures are too good: name their column with --group."
        ]
    return ids, []


def _with_lookalikes(
    stated: Indices, neighbours: Neighbours, rows: Indices, references: Sequence[Reference]
) -> Indices:
    """Also join the rows that have the same lab values, and spectra too alike for chance."""
    lab_values = _lab_values(rows, references)
    observed, chance = neighbours.agreement(lab_values)
    # A number that few rows share was measured once for them all. A label was not.
    by_value = chance < 0.05 and observed > 0.5 and not all(r.classes for r in references)
    alike = lab_values if by_value else neighbours.replicates(lab_values)
    # A class that stands well apart from the others is not one sample.
    whole = _in_whole_classes(alike, rows, references)
    groups = merged([stated, codes(np.where(whole, np.nan, alike).tolist())])
    return groups if groups.max() + 1 >= FEWEST_CLUSTERS else stated


def _lab_values(rows: Indices, references: Sequence[Reference]) -> Indices:
    return codes(zip(*(r.values[rows].astype(str) for r in references), strict=True))


def _in_whole_classes(
    groups: Indices, rows: Indices, references: Sequence[Reference]
) -> NDArray[np.bool_]:
    """Which rows are of a class that lies in one group, and has more rows than replicates do."""
    found = np.zeros(len(rows), dtype=bool)
    for reference in filter(lambda reference: reference.classes, references):
        labels = codes(reference.values[rows])
        n_groups = np.bincount(np.unique([labels, groups], axis=1)[0])
        found |= ((n_groups == 1) & (np.bincount(labels) >= FEW_OF_A_CLASS))[labels]
    return found


def _likely_columns(
    spectra: Spectra,
    rows: Indices,
    references: Sequence[Reference],
    groups: Indices,
    neighbours: Neighbours,
) -> Iterator[str]:
    targets = {reference.name for reference in references}
    for name, values in spectra.columns.items():
        if name in targets or len(rows) < 30 or _is_measurement(values):
            continue
        grouping = codes(values[rows])
        observed, chance = neighbours.agreement(grouping)
        divided = merged([groups, grouping]).max() < 0.8 * groups.max()
        if divided and chance < 0.15 and observed > 2 * chance + 0.15:
            yield (
                f"Rows with the same {name} have similar spectra. If they are replicates of one "
                f"sample or batch, the figures are too good: give --group {shlex.quote(name)}."
            )


def _is_measurement(values: NDArray[Any]) -> bool:
    """Whether a column holds fractions, even if a cell such as `<0.5` has made it text."""
    if values.dtype == object:
        return 2 * sum(bool(re.fullmatch(r"-?\d+[.,]\d+", str(v))) for v in values) > len(values)
    return values.dtype.kind == "f" and bool(np.any(values % 1 > 0))
