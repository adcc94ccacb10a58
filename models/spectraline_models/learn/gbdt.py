"""Gradient-boosted regression trees (Friedman 2001, doi:10.1214/aos/1013203451)."""

from typing import Self

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectraline_models.exported import ExportedRegressor
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats

N_BINS = 256
MAX_LEAVES = 1 << 22
"""In all trees together."""
MAX_DEPTH = 8


class GBDTRegressor(ExportedRegressor):
    """From the mean of y, add trees fitted to the residuals, each times `learning_rate`.

    Splits are sought in histograms of up to 256 quantile bins, which is exact for a column with
    no more distinct values than that.

    Parameters
    ----------
    n_trees, max_depth, learning_rate : As in any booster.
    min_samples_leaf : The fewest training rows on each side of a split.

    Attributes
    ----------
    train_rmse_ : The training error after each tree, shape (n_trees,).
    """

    def __init__(
        self,
        n_trees: int = 2000,
        max_depth: int = 3,
        learning_rate: float = 0.1,
        min_samples_leaf: int = 1,
    ) -> None:
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.min_samples_leaf = min_samples_leaf

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit features X (n_samples, n_features) to the target y."""
        depth, rate = self.max_depth, float(self.learning_rate)
        if not (1 <= depth <= MAX_DEPTH and 1 <= self.n_trees <= MAX_LEAVES >> depth):
            raise InputError(
                f"Boosting takes trees of depth 1 to {MAX_DEPTH}, with 2 to {MAX_LEAVES:,} leaves "
                f"in all; {self.n_trees} trees of depth {depth} do not fit that."
            )
        if not 0 < rate <= 1 or self.min_samples_leaf < 1:
            raise InputError("Boosting needs 0 < learning_rate ≤ 1 and min_samples_leaf ≥ 1.")
        X, y = self._training_set(X, y)
        edges = np.array([_bin_edges(column) for column in X.T])
        bins = np.array(list(map(np.searchsorted, edges, X.T, strict=True)), dtype=np.uint8)
        features, cuts, leaves, self.train_rmse_ = _boost(
            bins, y - y.mean(), self.n_trees, depth, rate, self.min_samples_leaf
        )
        leaves[0] += y.mean()
        arrays = {"features": features, "thresholds": edges[features, cuts], "leaves": leaves}
        self.operations_ = [Operation("trees", arrays)]
        return self


def _bin_edges(column: Floats) -> Floats:
    """Each bin's upper edge, midway between two training values. The last is above any value."""
    values = np.unique(column)
    below = np.arange(len(values) - 1)
    if len(values) > N_BINS:
        quantiles = np.sort(column)[np.arange(1, N_BINS) * len(column) // N_BINS]
        below = np.intersect1d(below, np.searchsorted(values, quantiles))
    edges = np.full(N_BINS, float(np.finfo(np.float32).max))
    edges[: len(below)] = (values[below] + values[below + 1]) / 2
    return edges


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _boost(
    bins: NDArray[np.uint8], residuals: Floats, n_trees: int, depth: int, rate: float, least: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats, Floats]:
    """Grow complete trees, level by level. A node that cannot split sends every row left."""
    n_features, n_rows = bins.shape
    n_leaves = 1 << depth
    features = np.zeros((n_trees, n_leaves - 1), dtype=np.intp)
    cuts = np.full((n_trees, n_leaves - 1), N_BINS - 1, dtype=np.intp)
    leaves, errors = np.zeros((n_trees, n_leaves)), np.zeros(n_trees)
    nodes = np.zeros(n_rows, dtype=np.uint8)  # Each row's node, counted within the level.
    # A sum of residuals and a count of rows are the two parts of one complex number.
    histograms = np.zeros((n_leaves // 2, N_BINS), dtype=np.complex128)
    totals, gains = np.zeros(n_leaves, dtype=np.complex128), np.zeros(n_leaves)
    for tree in range(n_trees):
        nodes[:] = 0
        totals[0] = complex(residuals.sum(), n_rows)
        for level in range(depth):
            width, first = 1 << level, (1 << level) - 1
            gains[:] = 0
            for feature in range(n_features):
                histograms[:width] = 0
                for row in range(n_rows):
                    histograms[nodes[row], bins[feature, row]] += complex(residuals[row], 1)
                for node in range(width):
                    gain, cut = _best_cut(histograms[node], totals[node], least)
                    if gain > gains[node] * (1 + 1e-12):
                        gains[node] = gain
                        features[tree, first + node], cuts[tree, first + node] = feature, cut
            totals[:] = 0
            for row in range(n_rows):
                at = first + nodes[row]
                nodes[row] = 2 * nodes[row] + (bins[features[tree, at], row] > cuts[tree, at])
                totals[nodes[row]] += complex(residuals[row], 1)
        for leaf in range(n_leaves):
            leaves[tree, leaf] = rate * totals[leaf].real / max(totals[leaf].imag, 1.0)
        squares = 0.0
        for row in range(n_rows):
            residuals[row] -= leaves[tree, nodes[row]]
            squares += residuals[row] ** 2
        errors[tree] = np.sqrt(squares / n_rows)
    return features, cuts, leaves, errors


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _best_cut(histogram: NDArray[np.complex128], total: complex, least: int) -> tuple[float, int]:
    """The largest fall in squared error, n·(Sₗ − nₗS/n)² / (nₗnᵣ), and the last bin on the left."""
    n, mean = total.imag, total.real / max(total.imag, 1.0)
    left, best, cut = 0j, 0.0, 0
    for at in range(N_BINS - 1):
        left += histogram[at]
        if n - left.imag < least:
            break
        excess, balance = (left.real - left.imag * mean) ** 2, left.imag * (n - left.imag)
        if excess > best * balance * (1 + 1e-12) and left.imag >= least:
            best, cut = excess / balance, at
    return n * best, cut
