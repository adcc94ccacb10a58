"""Variational mode decomposition (Dragomiretskiy and Zosso 2014, doi:10.1109/TSP.2013.2288675)."""

from typing import Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from spectraline_models.exported import Exported
from spectraline_models.features.correlation import correlations, significant_correlation
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.operations.vmd import Decomposition, Settings, decompose
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats

MOST_MODES_TRIED = 12
SPECTRA_A_TASK = 32


class VMD(TransformerMixin, Exported):
    """Split each spectrum into modes, each around one frequency, and keep one of them.

    Parameters
    ----------
    n_modes : K. By default the last K, from 2 to 12, before two neighbouring centre frequencies
        of the mean training spectrum come within 10 % of each other.
    mode : The mode to keep; 0 is the slowest. By default the one with the most bands that
        correlate with y at the 1 % level, and then the one with the highest |r|.
    alpha : The penalty on each mode's bandwidth.
    tau : The step that enforces the modes' sum. With 0 they need not add up to the spectrum.
    tol, max_sweeps : When to stop.

    Attributes
    ----------
    n_modes_, mode_ : As given or chosen.
    mean_modes_, centres_ : The mean training spectrum's modes and their centre frequencies.
    counts_, peaks_ : For each mode, its bands with |r| over `threshold_`, and its highest |r|.
        Only when the mode was chosen.
    n_unconverged_ : Training spectra that reached `max_sweeps`, as smooth ones often do.
    """

    def __init__(
        self,
        n_modes: int | None = None,
        mode: int | None = None,
        alpha: float = 2000.0,
        tau: float = 0.0,
        tol: float = 1e-7,
        max_sweeps: int = 499,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_modes = n_modes
        self.mode = mode
        self.alpha = alpha
        self.tau = tau
        self.tol = tol
        self.max_sweeps = max_sweeps
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Choose K and the mode from spectra X (n_samples, n_bands) and their target y."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Floats:
        if self.mode is None:
            spectra, target = validate_data(self, X, y, dtype=np.float64)
        else:
            spectra = validate_data(self, X, dtype=np.float64)
        mean = spectra.mean(axis=0, keepdims=True)
        self.n_modes_ = self._choose_n_modes(mean) if self.n_modes is None else self.n_modes
        if not 0 <= (self.mode or 0) < self.n_modes_ and self.n_modes_ > 0:
            raise InputError(f"There is no mode {self.mode}; choose 0 to {self.n_modes_ - 1}.")
        settings = self._settings(self.n_modes_)
        (self.mean_modes_,), (self.centres_,), _ = decompose(mean, settings)
        modes, _, converged = self._decompose(spectra)
        self.n_unconverged_ = int(np.sum(~converged))
        if self.mode is None:
            r = np.abs([correlations(modes[:, k], target) for k in range(self.n_modes_)])
            self.threshold_ = significant_correlation(len(spectra))
            self.counts_, self.peaks_ = np.sum(r > self.threshold_, axis=1), r.max(axis=1)
            self.mode_ = int(np.lexsort((-self.peaks_, -self.counts_))[0])
        else:
            self.mode_ = self.mode
        arrays = {"settings": np.array(settings), "mode": np.array([self.mode_])}
        self.operations_ = [Operation("vmd", arrays)]
        return modes[:, self.mode_].copy()

    def transform(self, X: ArrayLike) -> Floats:
        """The kept mode of each spectrum, on the same bands."""
        return self._run(X)

    def decompose(self, X: ArrayLike) -> Decomposition:
        """Every mode of each spectrum."""
        check_is_fitted(self)
        return self._decompose(validate_data(self, X, dtype=np.float64, reset=False))

    def _decompose(self, X: Floats) -> Decomposition:
        parts = Parallel(self.n_jobs if len(X) > SPECTRA_A_TASK else 1, prefer="threads")(
            delayed(decompose)(X[start : start + SPECTRA_A_TASK], self._settings(self.n_modes_))
            for start in range(0, len(X), SPECTRA_A_TASK)
        )
        return Decomposition(*map(np.concatenate, zip(*parts, strict=True)))

    def _choose_n_modes(self, mean: Floats) -> int:
        for n_modes in range(3, MOST_MODES_TRIED + 1):
            (centres,) = decompose(mean, self._settings(n_modes)).centres
            if np.any(np.diff(centres) < 0.1 * centres[1:]):
                return n_modes - 1
        return MOST_MODES_TRIED

    def _settings(self, n_modes: int) -> Settings:
        settings = Settings(
            n_modes, float(self.alpha), float(self.tau), float(self.tol), self.max_sweeps
        )
        try:
            settings.check()
        except ValueError as error:
            raise InputError(str(error)) from None
        return settings

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.mode is None
        return tags
