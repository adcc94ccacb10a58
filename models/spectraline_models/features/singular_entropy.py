"""Singular entropy of ranges of a spectrum."""

import warnings
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectraline_models.exported import DataWarning, ExportedTransformer, positions
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.operations.entropy import MAX_LENGTH
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats

MIN_LENGTH = 4
GAP = 2.5
"""A step this many times the usual one is where a selector has left bands out."""


class SingularEntropy(ExportedTransformer):
    """Cut the bands into ranges, and give the entropy of each one's Hankel singular values.

    Ranges hold at least four bands and never cross a gap in the axis, so each interval that a
    selector kept gets one or more, in proportion to its length.

    Parameters
    ----------
    n_ranges : How many ranges: fewer if there are too few bands, more if there are more gaps.
    n_terms : Sum over this many of the largest singular values. By default, over all.
    axis : Band positions. Without them there are no gaps.

    Attributes
    ----------
    ranges_ : Each range's first column and one past its last, shape (n_ranges, 2).
    """

    def __init__(
        self, n_ranges: int = 6, n_terms: int | None = None, axis: ArrayLike | None = None
    ) -> None:
        self.n_ranges = n_ranges
        self.n_terms = n_terms
        self.axis = axis

    def _learn(self, X: Floats) -> list[Operation]:
        if self.n_ranges < 1 or (self.n_terms is not None and self.n_terms < 1):
            raise InputError("Singular entropy needs at least one range and one term.")
        self.ranges_ = self._cut(positions(self.axis, X.shape[1]))
        if np.ptp(self.ranges_, axis=1).max() > MAX_LENGTH:
            raise InputError(f"A range holds over {MAX_LENGTH} bands; raise n_ranges.")
        arrays = {"ranges": self.ranges_, "n_terms": np.array([self.n_terms or 0])}
        return [Operation("entropy", arrays)]

    def _cut(self, axis: Floats) -> NDArray[np.intp]:
        if len(axis) < MIN_LENGTH:
            warnings.warn(f"Under {MIN_LENGTH} bands always have entropy 0.", DataWarning, 4)
            return np.array([[0, len(axis)]])
        steps = np.diff(axis)
        edges = [0, *np.flatnonzero(steps > GAP * np.median(steps)) + 1, len(axis)]
        runs = [np.arange(a, b) for a, b in pairwise(edges) if b - a >= MIN_LENGTH]
        if not runs:
            raise InputError(
                f"Singular entropy needs {MIN_LENGTH} neighbouring bands, but the bands are "
                "scattered. Put it after a selector of intervals, such as siPLS."
            )
        lengths, pieces = np.array([len(run) for run in runs]), np.ones(len(runs), dtype=int)
        while pieces.sum() < self.n_ranges and max(lengths // (pieces + 1)) >= MIN_LENGTH:
            pieces[np.argmax(lengths / (pieces + 1))] += 1
        parts = [
            part for run, n in zip(runs, pieces, strict=True) for part in np.array_split(run, n)
        ]
        return np.array([[part[0], part[-1] + 1] for part in parts])
