"""The sum of many regression trees of one depth."""

import numpy as np
from numpy.typing import NDArray

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats


def build(features: NDArray[np.intp], thresholds: Floats, leaves: Floats) -> Function:
    """Walk complete trees, going right where x[feature] > threshold.

    `leaves` has shape (n_trees, 2ᵈ). `features` and `thresholds` have (n_trees, 2ᵈ − 1), with
    the children of node i at 2i + 1 and 2i + 2.
    """
    n_trees, n_leaves = leaves.shape
    depth = n_leaves.bit_length() - 1
    if n_leaves != 2**depth or not features.shape == thresholds.shape == (n_trees, n_leaves - 1):
        raise ValueError("Trees must be complete, with a feature and a threshold for each node.")
    if features.dtype.kind not in "iu" or not features.size or features.min() < 0:
        raise ValueError("Trees need at least one node, and features that count from 0.")
    # Trees ask the same few questions many times, so each is answered once.
    questions, asked = np.unique(features + 1j * thresholds, return_inverse=True)
    columns, limits = questions.real.astype(np.intp), questions.imag.copy()
    # Within a level, nodes are numbered across all trees, so node i's children are 2i and 2i + 1.
    roots, *levels = (
        asked[:, 2**level - 1 : 2 ** (level + 1) - 1].ravel() for level in range(depth)
    )
    left_of_root, values = 2 * np.arange(n_trees), leaves.ravel()

    def trees(X: Floats) -> Floats:
        sums = np.full((len(X), 1), np.nan)
        for row in np.flatnonzero(np.isfinite(X).all(axis=1)):
            answers = (X[row].take(columns) > limits).astype(np.intp)
            nodes = left_of_root + answers.take(roots)
            for level in levels:
                nodes += nodes + answers.take(level.take(nodes))
            sums[row] = np.add.reduce(values.take(nodes))
        return sums

    return trees
