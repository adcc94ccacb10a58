"""Make a second instrument's spectra look like the first's, from standards measured on both.

Direct and piecewise direct standardisation are from Wang, Veltkamp and Kowalski 1991,
doi:10.1021/ac00023a016. Here both learn the difference between the instruments, by ridge
regression. So what a few standards cannot tell leaves the spectrum as it is, where the plain forms
would drop it (DS) or fill it with noise (PDS).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spectraline_models.runtime.operations import Operation
from spectraline_schemas.spectra import Floats


def direct(primary: Floats, secondary: Floats, shrinkage: float) -> list[Operation]:
    """x + (x − x̄s)·Xs⁺(Xp − Xs) + x̄p − x̄s, with the standards Xp and Xs centred."""
    mean, shift = secondary.mean(axis=0), (primary - secondary).mean(axis=0)
    left = (secondary - mean).T
    gram = left.T @ left
    ridge = (shrinkage * gram.trace() or 1) * np.eye(len(gram))
    right = np.linalg.solve(gram + ridge, primary - secondary - shift)
    return [_low_rank(1, left, right, shift - mean @ left @ right)]


def piecewise(
    primary: Floats, secondary: Floats, shrinkage: float, half_window: int = 5
) -> list[Operation]:
    """Each primary band from the secondary's bands up to `half_window` either side of it."""
    n_bands = primary.shape[1]
    half = min(half_window, (n_bands - 1) // 2)
    width, mean = 2 * half + 1, secondary.mean(axis=0)
    padded = np.pad(secondary - mean, ((0, 0), (half, half)))
    windows = sliding_window_view(padded, width, axis=1).transpose(1, 0, 2)
    grams = windows.mT @ windows
    ridges = shrinkage * np.trace(grams, axis1=1, axis2=2) + 1e-300
    moments = np.vecmat((primary - secondary - (primary - secondary).mean(axis=0)).T, windows)
    grams += ridges[:, None, None] * np.eye(width)
    taps = np.linalg.solve(grams, moments[..., None])[..., 0]
    taps[:, half] += 1
    first, last = np.zeros((2, width, half))
    for band in range(half):
        first[: half + band + 1, band] = taps[band, half - band :]
        last[band + 1 :, band] = taps[n_bands - half + band, : width - band - 1]
    arrays = {"kernel": taps[half : n_bands - half], "first": first, "last": last}
    banded = Operation("convolve", arrays)
    offset = primary.mean(axis=0) - banded.build()(mean[None])[0]
    return [banded, Operation("scale", {"factor": np.ones(n_bands), "offset": offset})]


def wiener(mean: Floats, variation: Floats, errors: Floats, strength: float) -> Operation:
    """Take out of a standardised spectrum what is more likely the instruments' disagreement.

    The calibration spectra have the covariance Σp = VᵀV + σ²I, for V the rows of `variation`.
    Standardisation leaves errors with Σe = EᵀE/n + τ²I. The expected error of a spectrum x is then
    Σe(Σp + Σe)⁻¹(x − mean), of which the share `strength` is removed.
    """
    E = errors / np.sqrt(len(errors))
    sigma2 = variation[-1] @ variation[-1] / len(mean)
    # τ² is from the part of each standard's error that the others' errors do not span.
    inverse = np.linalg.pinv(E @ E.T, 1e-12, hermitian=True)
    tau2 = np.mean((inverse @ errors / inverse.diagonal()[:, None].clip(min=1e-300)) ** 2)
    noise = sigma2 + tau2 + 1e-300
    # By Woodbury's identity (Σp + Σe)⁻¹ = (I − UᵀCU)/noise, with U = [V; E] and C as below.
    U = np.vstack([variation, E])
    C = np.linalg.pinv(noise * np.eye(len(U)) + U @ U.T, hermitian=True)
    is_error = np.arange(len(U)) >= len(variation)
    # (Σp + Σe)⁻¹Σe = τ²/noise·I + UᵀC·diag(is_error − τ²/noise)·U
    share = tau2 / noise
    left, right = -strength * U.T @ C, (is_error - share)[:, None] * U
    factor = 1 - strength * share
    return _low_rank(factor, left, right, mean * (1 - factor) - mean @ left @ right)


def _low_rank(factor: float, left: Floats, right: Floats, offset: Floats) -> Operation:
    arrays = {"factor": np.array(factor), "left": left, "right": right, "offset": offset}
    return Operation("low_rank", arrays)
