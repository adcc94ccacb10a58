"""What every model that `auto` tries has in common, and the two tests that each must face."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectraline_models.validate.folds import Indices, default_folds, training_masks
from spectraline_models.validate.targets import is_classes
from spectraline_schemas.spectra import Floats

N_BLOCKS = 5


class Curvature(NamedTuple):
    """Σᵢ weightsᵢ·exp(−γ‖s − supportᵢ‖²), for s = (z·loadings)·scales."""

    loadings: Floats
    scales: Floats
    support: Floats
    gamma: float
    weights: Floats


class Solution(NamedTuple):
    """z·weights + offset, plus any curvature, for a pretreated and standardised spectrum z."""

    weights: Floats
    offset: Floats
    curvature: Curvature | None = None


class Candidate(NamedTuple):
    """A model with its settings chosen."""

    name: str
    residuals: Floats
    """Out of fold, under each of the two tests: shape (2, n_rows, n_outputs)."""
    solve: Callable[[Floats, Floats], Solution]
    """Fit it to any number of rows (Z, Y)."""
    band_weights: Floats | None = None


class Tests:
    """Two cross-validations, which both keep groups whole.

    The first deals the rows evenly, and asks how well a model interpolates. The second holds out
    blocks of consecutive rows, which were usually measured together, and asks how it stands drift.
    """

    def __init__(self, y: NDArray[Any], groups: Indices, n_folds: int) -> None:
        dealt = default_folds(y, groups, n_folds)
        blocks = _blocks(y, groups)
        self.folds = np.stack([dealt, blocks + dealt.max() + 1])
        """For each test and row, the fold that holds the row out."""
        self.training = np.concatenate([training_masks(dealt), training_masks(blocks)])
        self.held_out = [np.flatnonzero(~mask) for mask in self.training]
        self.n_dealt = int(dealt.max()) + 1


def _blocks(y: NDArray[Any], groups: Indices) -> Indices:
    """Blocks of consecutive groups. Files often list a class at a time, so each is cut apart."""
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    classes = np.unique(y[firsts], return_inverse=True)[1] if is_classes(y) else 0 * firsts
    blocks = np.empty(len(firsts), dtype=np.intp)
    for label in np.unique(classes):
        members = np.flatnonzero(classes == label)
        members = members[np.argsort(firsts[members])]
        blocks[members] = (np.arange(len(members)) * N_BLOCKS // len(members) + label) % N_BLOCKS
    return np.unique(blocks, return_inverse=True)[1][codes]
