"""The cross-validated loss of a support vector machine, for searches that need thousands.

This is LIBSVM's method (Fan, Chen and Lin 2005, JMLR 6, 1889-1918) with its tolerance, arranged
for cross-validation. In signed coefficients β, classification and regression are one problem:

    maximise tᵀβ − ½βᵀKβ − ε‖β‖₁  subject to  Σβ = 0  and  low ≤ β ≤ high.

A held-out row has low = high = 0. So no kernel is copied for a fold, each fold starts from the
last one's solution, and the gradient t − Kβ already holds the held-out predictions.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from spectraline_models.validate.folds import Folds, Indices
from spectraline_models.vectors import larger
from spectraline_schemas.spectra import Floats

type Kernel = NDArray[np.float32]
"""As LIBSVM keeps it. All sums are in float64."""

TOLERANCE = 1e-3
STEPS_A_ROW = 50
"""A fold that needs more steps is scored as it stands. Only a very large C comes to that."""
BARRED = 1e30
INDEX_BITS = (1 << 20) - 1

compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})


@compiled
def misclassified(K: Kernel, codes: Indices, folds: Folds, C: float, ceiling: float) -> float:
    """How many held-out rows one-against-one voting gets wrong. Stops on reaching `ceiling`."""
    n, n_classes = len(codes), codes.max() + 1
    pairs = [(a, b) for a in range(n_classes) for b in range(a + 1, n_classes)]
    betas, gradients = np.zeros((len(pairs), n)), np.zeros((len(pairs), n))
    low, high, loss = np.zeros(n), np.zeros(n), 0.0
    for fold in range(folds.max() + 1):
        if loss >= ceiling:
            break
        votes = np.zeros((n, n_classes), dtype=np.intp)
        for pair, (a, b) in enumerate(pairs):
            for row in range(n):
                high[row] = C if codes[row] == a and folds[row] != fold else 0.0
                low[row] = -C if codes[row] == b and folds[row] != fold else 0.0
                if fold == 0:
                    gradients[pair, row] = 1.0 if codes[row] == a else -1.0
            bias = _solve(K, low, high, 0.0, betas[pair], gradients[pair])
            for row in range(n):
                decision = (1.0 if codes[row] == a else -1.0) - gradients[pair, row] + bias
                votes[row, a if decision > 0 else b] += 1
        for row in range(n):
            loss += folds[row] == fold and votes[row].argmax() != codes[row]
    return loss


@compiled
def squared_error(
    K: Kernel, y: Floats, epsilon: float, folds: Folds, C: float, ceiling: float
) -> float:
    """The held-out rows' sum of squared errors. Stops on reaching `ceiling`."""
    n = len(y)
    beta, gradient, low, high, loss = np.zeros(n), y.copy(), np.zeros(n), np.zeros(n), 0.0
    for fold in range(folds.max() + 1):
        if loss >= ceiling:
            break
        for row in range(n):
            high[row] = C if folds[row] != fold else 0.0
            low[row] = -high[row]
        bias = _solve(K, low, high, epsilon, beta, gradient)
        for row in range(n):
            if folds[row] == fold:
                loss += (gradient[row] - bias) ** 2
    return loss


@compiled
def _solve(
    K: Kernel, low: Floats, high: Floats, epsilon: float, beta: Floats, gradient: Floats
) -> float:
    """Improve `beta` and `gradient` in place, two rows at a time, and return the bias."""
    n = len(beta)
    _make_feasible(K, low, high, beta, gradient)
    # Added to the gradient, these give the objective's slope as a coefficient rises or falls.
    rising, falling = np.empty(n), np.empty(n)
    for row in range(n):
        rising[row], falling[row] = _slopes(beta[row], low[row], high[row], epsilon)
    top = bottom = 0.0
    for _ in range(STEPS_A_ROW * max(n, 100)):
        highest = lowest = _keyed(-BARRED, 0)
        for row in range(n):
            highest = larger(highest, _keyed(gradient[row] + rising[row], row))
            lowest = larger(lowest, _keyed(-gradient[row] - falling[row], row))
        i, j = _index(highest), _index(lowest)
        top, bottom = gradient[i] + rising[i], gradient[j] + falling[j]
        if top - bottom < TOLERANCE:
            break
        Ki, best = K[i], 0.0
        for row in range(n):
            slope = larger(top - gradient[row] - falling[row], 0.0)
            best = larger(best, _keyed(slope * slope / larger(2 - 2 * Ki[row], 1e-12), row))
        j = _index(best)
        # Stop at a bound, or at 0, where the slope of ε|β| changes.
        ceiling, floor = 0.0 if beta[i] < 0 else high[i], 0.0 if beta[j] > 0 else low[j]
        step = (top - gradient[j] - falling[j]) / max(2 - 2 * Ki[j], 1e-12)
        step = min(step, ceiling - beta[i], beta[j] - floor)
        beta[i] = ceiling if step >= ceiling - beta[i] else beta[i] + step
        beta[j] = floor if step >= beta[j] - floor else beta[j] - step
        rising[i], falling[i] = _slopes(beta[i], low[i], high[i], epsilon)
        rising[j], falling[j] = _slopes(beta[j], low[j], high[j], epsilon)
        Kj = K[j]
        for row in range(n):
            gradient[row] -= step * Ki[row] - step * Kj[row]
    return (top + bottom) / 2


@compiled
def _make_feasible(K: Kernel, low: Floats, high: Floats, beta: Floats, gradient: Floats) -> None:
    """Zero the newly held-out rows, and shrink others until the coefficients sum to 0 again."""
    excess = 0.0
    for row in range(len(beta)):
        if low[row] == high[row]:
            excess -= beta[row]
    for row in range(len(beta)):
        cut = beta[row] if low[row] == high[row] else 0.0
        if cut == 0 and beta[row] * excess > 0:
            cut = beta[row] if abs(beta[row]) < abs(excess) else excess
            excess -= cut
        if cut != 0:
            beta[row] -= cut
            for other in range(len(beta)):
                gradient[other] += cut * K[row, other]


@compiled
def _slopes(beta: float, low: float, high: float, epsilon: float) -> tuple[float, float]:
    rising = -BARRED if beta >= high else epsilon if beta < 0 else -epsilon
    falling = BARRED if beta <= low else -epsilon if beta > 0 else epsilon
    return rising, falling


@compiled
def _keyed(value: float, index: int) -> float:
    """`value`, with `index`, inverted, in its lowest bits.

    The compiler vectorises a maximum, but not a search for where a maximum is.
    """
    bits = np.int64(np.float64(value).view(np.int64))
    return float(np.int64((bits | INDEX_BITS) ^ index).view(np.float64))


@compiled
def _index(key: float) -> int:
    return int(~np.float64(key).view(np.int64) & INDEX_BITS)
