"""The steps of `learn.pls_kernel`, compiled for the many small PLS1 fits of a band search.

These loops read the chosen bands in place, and release the GIL so that threads can share a search.
A *lane* is one target in one fold. Shapes: L lanes, n rows, p bands of which m are chosen, and
A components. Rows are padded with zeros to whole vector registers, and the spectra (p + 1, n) end
with a band of zeros.
"""

from typing import Any

import numpy as np
from numba import njit

from spectraline_models.learn.pls_kernel import RANK_TOLERANCE
from spectraline_models.validate.folds import Indices
from spectraline_models.vectors import REGISTER, WIDTH, makers, store, total
from spectraline_schemas.spectra import Floats

type Subsets = tuple[Indices, Indices]
"""Bands and edges: subset s is `bands[edges[s]:edges[s + 1]]`."""
type Four = tuple[Any, Any, Any, Any]
"""A vector, or a row number, for each of four bands."""

# Sums may be reordered, which lets them use vector instructions.
compiled = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
inlined = njit(forceinline=True)
load, spread = makers(REGISTER)


@compiled
def aligned_zeros(height: int, width: int) -> Floats:
    memory = np.zeros(height * width + WIDTH)
    skip = WIDTH - np.intp(memory.ctypes.data) // 8 % WIDTH
    return memory[skip : skip + height * width].reshape(height, width)


def padded(rows: Floats, extra_rows: int = 0) -> Floats:
    """A copy of `rows` in which each starts a cache line, so that no load straddles two."""
    width = -(-rows.shape[1] // WIDTH) * WIDTH
    copy: Floats = aligned_zeros(len(rows) + extra_rows, width)
    copy[: len(rows), : rows.shape[1]] = rows
    return copy


@inlined
def _scaled(x: Four, u: Any, sums: Four) -> Four:
    return sums[0] + u * x[0], sums[1] + u * x[1], sums[2] + u * x[2], sums[3] + u * x[3]


@inlined
def _combined(x: Four, w: Four, z: Any) -> Any:
    return z + w[0] * x[0] + w[1] * x[1] + w[2] * x[2] + w[3] * x[3]


@inlined
def _loaded(spectra: Floats, at: Four, i: int) -> Four:
    return (
        load(spectra, at[0], i),
        load(spectra, at[1], i),
        load(spectra, at[2], i),
        load(spectra, at[3], i),
    )


@inlined
def _settled(sums: Four, W: Floats, lane: int, j: int) -> Four:
    """Store four finished weights, and return each as a vector."""
    w = total(sums[0]), total(sums[1]), total(sums[2]), total(sums[3])
    W[lane, j], W[lane, j + 1], W[lane, j + 2], W[lane, j + 3] = w
    return spread(w[0]), spread(w[1]), spread(w[2]), spread(w[3])


@compiled
def _sweep(spectra: Floats, bands: Indices, U: Floats, W: Floats, Z: Floats) -> None:
    """Steps 1 and 2, w = Xᵀu and z += Xw. A Z without columns skips the second.

    Loads limit the speed, so each one serves four bands and two lanes.
    """
    m, zeros, zero, lanes = len(bands), len(spectra) - 1, spread(0.0), len(U)
    for j in range(0, m, 4):
        at = (
            bands[j],
            bands[j + 1] if j + 1 < m else zeros,
            bands[j + 2] if j + 2 < m else zeros,
            bands[j + 3] if j + 3 < m else zeros,
        )
        for lane in range(0, lanes - 1, 2):
            v = w = zero, zero, zero, zero
            for i in range(0, U.shape[1], REGISTER):
                x = _loaded(spectra, at, i)
                v, w = _scaled(x, load(U, lane, i), v), _scaled(x, load(U, lane + 1, i), w)
            v, w = _settled(v, W, lane, j), _settled(w, W, lane + 1, j)
            for i in range(0, Z.shape[1], REGISTER):
                x = _loaded(spectra, at, i)
                store(Z, lane, i, _combined(x, v, load(Z, lane, i)))
                store(Z, lane + 1, i, _combined(x, w, load(Z, lane + 1, i)))
        if lanes % 2:
            last, w = lanes - 1, (zero, zero, zero, zero)
            for i in range(0, U.shape[1], REGISTER):
                w = _scaled(_loaded(spectra, at, i), load(U, last, i), w)
            w = _settled(w, W, last, j)
            for i in range(0, Z.shape[1], REGISTER):
                store(Z, last, i, _combined(_loaded(spectra, at, i), w, load(Z, last, i)))


@compiled
def fit_lanes(
    spectra: Floats,
    squares: Floats,
    bands: Indices,
    edges: Indices,
    targets: Floats,
    training: Floats,
    held_out: Floats,
    press: Floats,
    outputs: Indices,
    B: Floats,
) -> None:
    """Fit each subset `bands[edges[s]:edges[s + 1]]` to the centred `targets` (L, n).

    `squares` is each band's Σx². `training` and `held_out` (L, n) are 0/1 masks. Adds the
    held-out sums of squares to `press` (n_subsets, A). `B` (L, len(outputs) + 3) receives the
    coefficients of the bands `outputs` in the last subset's fit. A band outside the subset gets the
    coefficient that it would have if it were inside, but too faint to affect the fit.
    """
    (lanes, n), limit = targets.shape, press.shape[1]
    work = aligned_zeros((limit + 3) * lanes, n).reshape(limit + 3, lanes, n)
    R, U, Z, T = work[0], work[1], work[2], work[3:]
    W, past = (
        np.empty((lanes, len(spectra) + 3)),
        np.empty((limit, lanes, n if len(outputs) else 0)),
    )
    C, q = np.empty((lanes, limit, limit)), np.empty((lanes, limit))
    sizes, errors, ranks = np.empty(lanes), np.empty(lanes), np.empty(lanes, np.intp)
    for s in range(len(press)):
        chosen = bands[edges[s] : edges[s + 1]]
        m, floor = len(chosen), 0.0
        for band in chosen:
            floor += RANK_TOLERANCE * squares[band]
        for lane in range(lanes):
            size = error = 0.0
            for i in range(n):
                R[lane, i], Z[lane, i] = targets[lane, i], 0
                U[lane, i] = training[lane, i] * targets[lane, i]
                size += training[lane, i]
                error += held_out[lane, i] * targets[lane, i] ** 2
            sizes[lane], errors[lane], ranks[lane] = size, error, 0

        for a in range(limit):
            if a < m:
                _sweep(spectra, chosen, U, W, Z)
            for lane in range(lanes):
                if a < m and ranks[lane] == a:
                    mask, r, u, z, t = training[lane], R[lane], U[lane], Z[lane], T[a, lane]
                    mean = norm = d = product = error = 0.0
                    for i in range(n):
                        mean += mask[i] * z[i]
                    mean /= sizes[lane]
                    for i in range(n):
                        t[i] = z[i] - mean
                        z[i] = mask[i] * t[i]
                    # 3. Remove the earlier scores.
                    for k in range(a):
                        earlier, c = T[k, lane], 0.0
                        for i in range(n):
                            c += earlier[i] * z[i]
                        for i in range(n):
                            t[i] -= c * earlier[i]
                        C[lane, k, a] = c
                    # 4. Normalise, unless the lane's rank is spent.
                    for i in range(n):
                        d += mask[i] * t[i] * t[i]
                        product += u[i] * t[i]
                        z[i] = 0
                    for j in range(m):
                        norm += W[lane, j] ** 2
                    if d > floor * norm:
                        # 5. r loses qt, and what is left on the held-out rows is their error.
                        scale = 1 / np.sqrt(d)
                        loading = product * scale
                        for i in range(n):
                            t[i] *= scale
                            r[i] -= loading * t[i]
                        for i in range(past.shape[2]):
                            past[a, lane, i] = u[i]
                        for i in range(n):
                            u[i] = mask[i] * r[i]
                            error += held_out[lane, i] * r[i] * r[i]
                        C[lane, a, a], q[lane, a] = np.sqrt(d), loading
                        errors[lane], ranks[lane] = error, a + 1
                press[s, a] += errors[lane]

    # XW = TC with C triangular, so b = WC⁻¹q = Xᵀ(UC⁻¹q), by back substitution.
    for lane in range(lanes if len(outputs) else 0):
        for i in range(n):
            U[lane, i] = 0
        for a in range(ranks[lane] - 1, -1, -1):
            share = q[lane, a] / C[lane, a, a]
            for k in range(a):
                q[lane, k] -= share * C[lane, k, a]
            for i in range(n):
                U[lane, i] += share * past[a, lane, i]
    _sweep(spectra, outputs, U, B, np.empty((lanes, 0)))
