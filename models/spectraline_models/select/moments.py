"""A short cut to the error of few bands over many rows, taken only where it is accurate.

From each fold's XᵀX and Xᵀy, a fit costs m² a component instead of n·m (Dayal and MacGregor 1997,
J. Chemometrics 11, 73). But that squares the condition number, and on neighbouring smooth bands
it loses half the digits. So each fit watches its own conditioning, and gives NaN if it cannot
vouch for six digits; `Search` then asks the exact kernel.

The last axis of every table runs over the folds, which are all fitted at once, as one vector.
"""

import numpy as np
from numpy.typing import NDArray

from spectraline_models.select.compiled import Subsets, aligned_zeros, compiled
from spectraline_models.validate.folds import Indices
from spectraline_models.vectors import WIDTH, makers, store, total
from spectraline_schemas.spectra import Floats

load, spread = makers(WIDTH)

MAX_FOLDS = WIDTH
MAX_COLUMNS = 1024
"""Bands and targets. The tables then take 128 MB."""
MAX_AMPLIFICATION = 1e9
"""Of rounding error, which starts at 1e-16."""
CLOSE_FIT = 1e-3
"""PRESS as a share of yᵀy, below which cancellation adds to the rounding error."""


class Moments:
    """Cross-products of some bands and the targets, centred on each fold's training means.

    G sums over the training rows and H over the held-out rows, each with shape
    (n_columns, n_columns × WIDTH). A vector's spare places repeat the first fold in G, and are
    zero in H.
    """

    def __init__(self, X: Floats, Y: Floats, training: NDArray[np.bool_], pool: Indices) -> None:
        """From centred X (n, p) and Y (n, k), training masks (F, n), and the bands to cover."""
        self.n_rows, self.n_targets = Y.shape
        self.columns = np.full(X.shape[1], -1)
        self.columns[pool] = np.arange(len(pool))
        width = len(pool) + self.n_targets
        products, sums = np.empty((len(training), width, width)), np.empty((len(training), width))
        for fold, rows in enumerate(~training):
            block = np.hstack([X[rows][:, pool], Y[rows]])
            np.matmul(block.T, block, out=products[fold])
            sums[fold] = block.sum(axis=0)
        self.G, self.H = aligned_zeros(width, width * WIDTH), aligned_zeros(width, width * WIDTH)
        _centre(products, sums, (~training).sum(axis=1), self.G, self.H)

    def covers(self, bands: Indices) -> bool:
        return bool((self.columns[bands] >= 0).all())

    def errors(self, max_components: int, subsets: Subsets) -> Floats:
        """Each subset's lowest RMSECV, or NaN."""
        columns, edges = self.columns[subsets[0]], subsets[1]
        press = _lowest_press(self.G, self.H, self.n_targets, max_components, columns, edges)
        errors: Floats = np.sqrt(press / (self.n_rows * self.n_targets))
        return errors


@compiled
def _centre(products: Floats, sums: Floats, sizes: Indices, G: Floats, H: Floats) -> None:
    """All rows sum to zero, so a fold whose held-out rows sum to s has the training mean −s/n."""
    n_folds, n_rows = len(sizes), 0
    for size in sizes:
        n_rows += size
    for j in range(len(G)):
        for k in range(len(G)):
            whole = 0.0
            for fold in range(n_folds):
                whole += products[fold, j, k]
            for fold in range(n_folds):
                share = 1 / (n_rows - sizes[fold])
                shift = sums[fold, j] * sums[fold, k] * share
                G[j, k * WIDTH + fold] = whole - products[fold, j, k] - shift
                H[j, k * WIDTH + fold] = products[fold, j, k] + shift * (2 + sizes[fold] * share)
            for spare in range(n_folds, WIDTH):
                G[j, k * WIDTH + spare] = G[j, k * WIDTH]


@compiled
def _lowest_press(
    G: Floats, H: Floats, n_targets: int, limit: int, bands: Indices, edges: Indices
) -> Floats:
    """For each subset `bands[edges[s]:edges[s + 1]]`, the lowest PRESS up to `limit` components.

    The last `n_targets` columns of G and H are the targets.
    """
    lowest, press, zero = np.empty(len(edges) - 1), np.empty(limit), spread(0.0)
    # Rotations v and loadings Gv for each component; then w = Xᵀr, and the coefficients b.
    V, P = aligned_zeros(limit, len(G) * WIDTH), aligned_zeros(limit, len(G) * WIDTH)
    work, w, b = aligned_zeros(2, len(G) * WIDTH), 0, 1
    inverses, at = aligned_zeros(limit, WIDTH), np.empty(len(G), np.intp)
    for s in range(len(lowest)):
        first, m = edges[s], edges[s + 1] - edges[s]
        trace, risk, untouched = zero, zero, 0.0
        for j in range(m):
            at[j] = bands[first + j]
            trace += load(G, at[j], at[j] * WIDTH)
        for a in range(limit):
            press[a] = 0
        for y in range(len(G) - n_targets, len(G)):
            for j in range(m):
                store(work, w, j * WIDTH, load(G, y, at[j] * WIDTH))
                store(work, b, j * WIDTH, zero)
            untouched += total(load(H, y, y * WIDTH))
            for a in range(min(limit, m)):
                # v is w, made G-orthogonal to the earlier rotations.
                norm = zero
                for i in range(0, m * WIDTH, WIDTH):
                    store(V, a, i, load(work, w, i))
                    norm += load(work, w, i) * load(work, w, i)
                for k in range(a):
                    c = zero
                    for i in range(0, m * WIDTH, WIDTH):
                        c += load(P, k, i) * load(work, w, i)
                    c = c * load(inverses, k, 0)
                    for i in range(0, m * WIDTH, WIDTH):
                        store(V, a, i, load(V, a, i) - c * load(V, k, i))
                # p = Gv, from the lower triangle.
                for j in range(m):
                    row, v = at[j], load(V, a, j * WIDTH)
                    p = load(G, row, row * WIDTH) * v
                    for k in range(j):
                        g, i = load(G, row, at[k] * WIDTH), k * WIDTH
                        p += g * load(V, a, i)
                        store(P, a, i, load(P, a, i) + g * v)
                    store(P, a, j * WIDTH, p)
                # d = vᵀGv and q = vᵀw/d. Then w loses qp, and b gains qv.
                d = q = zero
                for i in range(0, m * WIDTH, WIDTH):
                    d += load(V, a, i) * load(P, a, i)
                    q += load(V, a, i) * load(work, w, i)
                inverse = spread(1.0) / d
                store(inverses, a, 0, inverse)
                q, amplification = q * inverse, norm * trace * inverse
                risk += amplification * amplification
                for i in range(0, m * WIDTH, WIDTH):
                    store(work, w, i, load(work, w, i) - q * load(P, a, i))
                    store(work, b, i, load(work, b, i) + q * load(V, a, i))
                # PRESS = yᵀy − 2bᵀXᵀy + bᵀXᵀXb over the held-out rows.
                error = load(H, y, y * WIDTH)
                for j in range(m):
                    row, mine = at[j], load(work, b, j * WIDTH)
                    cross = zero - load(H, y, row * WIDTH)
                    for k in range(j):
                        cross += load(H, row, at[k] * WIDTH) * load(work, b, k * WIDTH)
                    error += mine * (cross + cross + mine * load(H, row, row * WIDTH))
                press[a] += total(error)
        best = press[0]
        for a in range(min(limit, m)):
            best = min(best, press[a])
        # An almost exact fit cancels as badly as an ill-conditioned one.
        cancellation = max(1.0, CLOSE_FIT * untouched / best)
        trusted = m > 0 and best > 0 and np.sqrt(total(risk)) * cancellation < MAX_AMPLIFICATION
        lowest[s] = best if trusted else np.nan
    return lowest
