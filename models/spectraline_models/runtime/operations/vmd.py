"""Variational mode decomposition (Dragomiretskiy and Zosso 2014, doi:10.1109/TSP.2013.2288675).

The method mirrors a spectrum and works on its Fourier transform. Every update multiplies by a
real gain, so phases never change and it is enough to iterate on the real cosine transform.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats

MAX_MODES = 64
MAX_SWEEPS = 10_000


class Settings(NamedTuple):
    n_modes: int
    alpha: float
    """The penalty on each mode's bandwidth."""
    tau: float
    """The step that enforces the modes' sum. With 0 they need not add up to the spectrum."""
    tol: float
    max_sweeps: int

    def check(self) -> None:
        if not (1 <= self.n_modes <= MAX_MODES and 1 <= self.max_sweeps <= MAX_SWEEPS):
            raise ValueError(f"VMD takes 1 to {MAX_MODES} modes and 1 to {MAX_SWEEPS} sweeps.")
        if not (0 < self.alpha < np.inf and 0 <= self.tau < 4 and self.tol >= 0):
            raise ValueError("VMD needs alpha > 0, tol ≥ 0 and 0 ≤ tau < 4, or else it diverges.")


class Decomposition(NamedTuple):
    modes: Floats
    """Shape (n_spectra, n_modes, n_bands), from the slowest mode to the fastest."""
    centres: Floats
    """Each mode's centre frequency in cycles a band, shape (n_spectra, n_modes)."""
    converged: NDArray[np.bool_]
    """False for spectra that reached the sweep limit, as smooth ones often do."""


def build(settings: Floats, mode: NDArray[np.intp]) -> Function:
    """Keep one mode of each spectrum. `settings` holds the fields of `Settings`, in order."""
    n_modes, alpha, tau, tol, max_sweeps = map(float, settings)
    checked, kept = Settings(int(n_modes), alpha, tau, tol, int(max_sweeps)), int(mode.item())
    checked.check()
    if not 0 <= kept < checked.n_modes:
        raise ValueError(f"There is no mode {kept} among {checked.n_modes}, which count from 0.")
    decompose(np.zeros((1, 4)), checked)  # Load the compiled code before the first item waits.
    return lambda X: decompose(X, checked, slice(kept, kept + 1)).modes[:, 0]


def decompose(X: Floats, settings: Settings, keep: slice = slice(None)) -> Decomposition:
    """Decompose each row of X, and return the modes in `keep`."""
    n_bands = X.shape[1]
    # The type-II cosine transform, by NumPy's FFT because the line runs without SciPy.
    phase = np.exp(0.5j * np.pi * np.arange(n_bands) / n_bands)
    mirrored = np.concatenate([X, X[:, ::-1]], axis=1, dtype=np.float64)
    cosines = np.ascontiguousarray((np.fft.rfft(mirrored)[:, :n_bands] / phase).real)
    modes = np.empty((len(X), len(range(settings.n_modes)[keep]), n_bands))
    centres, converged = np.empty(modes.shape[:2]), np.empty(len(X), dtype=np.bool_)
    for row, f in enumerate(cosines):
        u, omega, converged[row] = _sweep(f, *settings)
        order = np.argsort(omega, kind="stable")[keep]
        modes[row] = np.fft.irfft(u[order] * phase, 2 * n_bands)[:, :n_bands]
        centres[row] = omega[order]
    return Decomposition(modes, centres, converged)


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _sweep(
    f: Floats, n_modes: int, alpha: float, tau: float, tol: float, max_sweeps: int
) -> tuple[Floats, Floats, bool]:
    n = len(f)
    nu = np.arange(n) / (2 * n)
    omega = np.arange(n_modes) / (2 * n_modes)
    u = np.zeros((n_modes, n))
    rest = f.copy()  # f − Σuₖ − λ/2
    half_lambda = np.zeros(n)
    for _ in range(max_sweeps):
        change = 0.0
        for k in range(n_modes):
            mode, centre, power, moment = u[k], omega[k], 0.0, 0.0
            for j in range(n):
                new = (rest[j] + mode[j]) / (1 + alpha * (nu[j] - centre) ** 2)
                step = new - mode[j]
                mode[j] = new
                rest[j] -= step
                change += step * step
                power += new * new
                moment += nu[j] * (new * new)
            if power > 0:
                omega[k] = moment / power
        if tau > 0:
            for j in range(n):
                step = -0.5 * tau * (rest[j] + half_lambda[j])  # τ(Σuₖ − f)/2
                half_lambda[j] += step
                rest[j] -= step
        if not change > 2 * n * tol:  # Written so that a spectrum with NaN stops at once.
            return u, omega, True
    return u, omega, False
