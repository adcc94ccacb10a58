"""Find rows that measure the same sample. Left on both sides of a split, they flatter a model."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from spectraline_models.runtime.operations.snv import snv
from spectraline_models.validate.folds import Indices
from spectraline_schemas.spectra import Floats

MAX_REPLICATES = 12
GAP = 4.0
"""Replicates are at least this many times nearer to each other than to any other row."""
SKETCH = 64
"""Distances are taken over this many random directions."""


def codes(values: Iterable[Any]) -> Indices:
    """Equal values as equal numbers from 0, in order of first sight. Each gap is on its own."""
    seen: dict[Any, int] = {}
    keys = (object() if value == "" or value != value else value for value in values)
    return np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.intp)


def fingerprints(X: Iterable[Floats]) -> NDArray[np.uint64]:
    """A hash of each spectrum's bytes."""
    return np.array([xxhash.xxh3_64_intdigest(row.tobytes()) for row in X], np.uint64)


def duplicates(X: Floats) -> Indices:
    """`codes` of whole spectra."""
    return codes(fingerprints(X).tolist())


def merged(groupings: Sequence[Indices]) -> Indices:
    """The finest grouping that keeps together whatever any of these `codes` does."""
    firsts = [np.unique(grouping, return_index=True)[1][grouping] for grouping in groupings]
    n_rows = len(firsts[0])
    return _linked(np.tile(np.arange(n_rows), len(firsts)), np.concatenate(firsts), n_rows)


class Neighbours:
    """Each spectrum's nearest others, by shape."""

    def __init__(self, X: Floats) -> None:
        directions = np.random.default_rng(0).standard_normal((X.shape[1], SKETCH))
        blocks = np.array_split(X, len(X) // 1024 + 1)
        sketch = np.concatenate([(snv(b) if X.shape[1] > 8 else b) @ directions for b in blocks])
        search = NearestNeighbors(n_neighbors=min(MAX_REPLICATES, len(X) - 1), algorithm="brute")
        self.distances, self.rows = search.fit(sketch - sketch.mean(axis=0)).kneighbors()

    def agreement(self, grouping: Indices) -> tuple[float, float]:
        """How often a row's nearest neighbour is in its group, and how often it is by chance."""
        sizes, n_rows = np.bincount(grouping), len(grouping)
        chance = sizes @ (sizes - 1) / (n_rows * (n_rows - 1))
        return float(np.mean(grouping[self.rows[:, 0]] == grouping)), float(chance)

    def replicates(self, lab_values: Indices) -> Indices:
        """Groups of rows that have the same lab values, and spectra too alike for chance."""
        alike = np.logical_and.accumulate(lab_values[self.rows] == lab_values[:, None], axis=1)
        gaps = alike[:, :-1] & (self.distances[:, 1:] > GAP * self.distances[:, :-1])
        before_gap: NDArray[np.bool_] = np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1]
        rows, ranks = np.nonzero(before_gap)
        return _linked(rows, self.rows[rows, ranks], len(lab_values))


def _linked(a: Indices, b: Indices, n_rows: int) -> Indices:
    links = coo_array((np.ones(len(a), dtype=bool), (a, b)), shape=(n_rows, n_rows))
    return connected_components(links, directed=False)[1].astype(np.intp)
