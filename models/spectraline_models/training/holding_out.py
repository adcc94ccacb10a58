"""Choose the test rows, by a method or as a column says."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_models.training.options import Options
from spectraline_models.training.targets import Reference
from spectraline_models.validate.folds import Indices
from spectraline_models.validate.splits import SPLITS, make_split
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Spectra

CALIBRATION_WORDS = ("cal", "calibration", "train", "training")
TEST_WORDS = ("test", "val", "validation")


def hold_out(
    spectra: Spectra,
    rows: Indices,
    references: Sequence[Reference],
    groups: Indices,
    options: Options,
) -> tuple[Indices, Indices, list[str]]:
    """The calibration rows and the test rows among `rows`, and the warnings."""
    method = split_method(spectra, options)
    if method is None:
        return _by_column(spectra, rows, str(options.split))
    if method == "none":
        return rows, rows[:0], []
    share = 0.25 if options.test_size is None else options.test_size
    replicated = groups if groups.max() + 1 < len(rows) else None
    splits = make_split(method, share, options.seed).split(
        spectra.values[rows], _balanced(references, rows), replicated
    )
    kept, held_out = next(splits)
    return rows[kept], rows[held_out], []


def split_method(spectra: Spectra, options: Options) -> str | None:
    """One of `SPLITS`, or "none". None if `--split` names a column instead."""
    how = options.split or ("random" if options.test_size is not None else "none")
    method = how.strip().lower().replace("_", "-")
    return method if method in (*SPLITS, "none") and options.split not in spectra.columns else None


def split_words(spectra: Spectra, column: str) -> NDArray[np.str_]:
    """A column of "cal" and "test", however they are capitalised."""
    return np.array([str(word).strip().lower() for word in spectra.column(column)])


def _by_column(spectra: Spectra, rows: Indices, column: str) -> tuple[Indices, Indices, list[str]]:
    try:
        words = split_words(spectra, column)[rows]
    except InputError as error:
        raise InputError(f"{error} --split also takes: {', '.join(SPLITS)}.") from None
    calibration, test = np.isin(words, CALIBRATION_WORDS), np.isin(words, TEST_WORDS)
    if not calibration.any():
        raise InputError(
            f"{spectra.source}: column {column!r} marks no row as cal; fill it with cal and test."
        )
    warnings = []
    if len(others := words[~calibration & ~test]):
        listed = ", ".join(map(repr, np.unique(others)[:5].tolist()))
        warnings.append(
            f"Rows that are neither cal nor test ({listed}) are left out: {len(others):,}."
        )
    return rows[calibration], rows[test], warnings


def _balanced(references: Sequence[Reference], rows: Indices) -> NDArray[Any]:
    """What a split balances: the first target if it is a class, and else every numeric one."""
    if references[0].classes:
        return references[0].values[rows]
    Y = np.column_stack([r.values[rows] for r in references if not r.classes])
    return np.where(np.isnan(Y), np.nanmedian(Y, axis=0), Y)
