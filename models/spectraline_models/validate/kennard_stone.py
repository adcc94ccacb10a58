"""Order samples so that each prefix spreads evenly over the data.

Kennard and Stone 1969, doi:10.1080/00401706.1969.10490666. SPXY adds the targets: Galvão and others
2005, doi:10.1016/j.talanta.2005.03.025. Distances are computed a block at a time, and never kept.
"""

from collections.abc import Callable

import numpy as np

from spectraline_models.validate.folds import Indices
from spectraline_schemas.spectra import Floats

type Distance = Callable[[Indices, Indices], Floats]
"""From two sets of rows to the matrix of their distances."""

BLOCK = 1024


def kennard_stone_order(X: Floats) -> Indices:
    """The two rows farthest apart, then always the row farthest from those before it."""
    return _max_min_order(_euclidean(X), len(X))


def spxy_order(X: Floats, Y: Floats) -> Indices:
    """`kennard_stone_order` by dx/max dx + dy/max dy, each column of Y (n, k) standardised."""
    spread = Y.std(axis=0)
    terms = [_euclidean(X), _euclidean(Y / np.where(spread > 0, spread, 1))]
    scaled = [(term, _farthest_pair(term, len(X))[0] or np.inf) for term in terms]
    return _max_min_order(lambda a, b: np.add(*(d(a, b) / top for d, top in scaled)), len(X))


def _euclidean(X: Floats) -> Distance:
    # ‖a − b‖² = ‖a‖² + ‖b‖² − 2a·b cancels badly unless the origin lies among the data.
    X = np.subtract(X, X[0], dtype=np.float64)
    squares = np.vecdot(X, X)

    def distance(a: Indices, b: Indices) -> Floats:
        squared = squares[a, None] + squares[b] - 2 * (X[a] @ X[b].T)
        return np.sqrt(squared.clip(min=0, out=squared), out=squared)  # type: ignore[no-any-return]

    return distance


def _blocks(rows: Indices) -> list[Indices]:
    return [rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK)]


def _farthest_pair(distance: Distance, n: int) -> tuple[float, int, int]:
    blocks = _blocks(np.arange(n))
    pairs = []
    for number, a in enumerate(blocks):
        for b in blocks[number:]:
            d = distance(a, b)
            if a is b:
                d[np.tril_indices(len(a))] = -1
            i, j = divmod(d.argmax(), len(b))
            pairs.append((float(d[i, j]), int(a[i]), int(b[j])))
    return max(pairs, key=lambda pair: (pair[0], -pair[1], -pair[2]))


def _max_min_order(distance: Distance, n: int) -> Indices:
    order: list[int] = []
    picked = list(_farthest_pair(distance, n)[1:])
    nearest = np.full(n, np.inf)
    left = np.arange(n)
    while True:
        order += picked
        left = np.setdiff1d(left, picked, assume_unique=True)
        if not left.size:
            return np.array(order)
        for rows in _blocks(left):
            nearest[rows] = np.minimum(nearest[rows], distance(rows, np.array(picked)).min(axis=1))
        # Distances only shrink. So picks among the leading block are final for as long as they
        # beat the best row outside it, and all other rows are updated in one matrix product.
        ranked = left[np.argsort(-nearest[left], kind="stable")]
        leaders = np.sort(ranked[:BLOCK])
        rival = (nearest[ranked[BLOCK]], -ranked[BLOCK]) if len(ranked) > BLOCK else (-1, 1)
        among, gaps = distance(leaders, leaders), nearest[leaders]
        picked = []
        while (gaps[best := gaps.argmax()], -leaders[best]) > rival:
            picked.append(int(leaders[best]))
            np.minimum(gaps, among[best], out=gaps)
            gaps[best] = -np.inf
