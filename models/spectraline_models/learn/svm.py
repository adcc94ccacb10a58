"""What the two support vector machines share: the choice of C and γ."""

from collections.abc import Callable

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import pdist, squareform

from spectraline_models.exported import Exported
from spectraline_models.tune.grid import Grid
from spectraline_models.tune.tuner import Search, Tuner
from spectraline_models.validate.folds import Folds, Indices, default_folds
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats

MAX_SEARCH_ROWS = 2000
"""A search's time grows with the square of the rows, so it takes an even sample of more."""
MIN_PARALLEL_ROWS = 400
"""With fewer, an iteration is over before threads have started."""

type Loss = Callable[[NDArray[np.float32], Indices, Folds, float, float], float]
"""From a kernel, its rows' numbers and folds, C and a ceiling, to the summed held-out loss."""


class SupportVectorMachine(Exported):
    """A machine with the kernel exp(−γ‖x − x′‖²).

    Parameters
    ----------
    C, gamma : Used when there is no tuner. By default γ = 1 / (n_features · variance of X).
    tuner : A search from `spectraline_models.tune`, which chooses both by cross-validation.
    C_range, gamma_range : The search's bounds.
    log_scale : Search the logarithms to base 2. A grid always does.

    Attributes
    ----------
    C_, gamma_ : As given, or as chosen, to three digits.
    search_ : With a tuner: its result. The values are error rates, or RMSECV in the unit of y.
    """

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | None = None,
        tuner: Tuner | None = None,
        C_range: tuple[float, float] = (2.0**-5, 2.0**15),
        gamma_range: tuple[float, float] = (2.0**-15, 2.0**3),
        log_scale: bool = True,
        n_folds: int = 5,
        n_jobs: int | None = -1,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.tuner = tuner
        self.C_range = C_range
        self.gamma_range = gamma_range
        self.log_scale = log_scale
        self.n_folds = n_folds
        self.n_jobs = n_jobs

    def _choose(self, X: Floats, y: ArrayLike, groups: ArrayLike | None, loss: Loss) -> None:
        """Set `C_` and `gamma_` and, with a tuner, `search_` in mean loss a row."""
        self.C_ = float(self.C)
        self.gamma_ = 1 / (X.shape[1] * X.var() or 1) if self.gamma is None else self.gamma
        bounds = np.array([self.C_range, self.gamma_range], dtype=float)
        if bounds.shape != (2, 2) or not min(self.C_, self.gamma_, bounds.min()) > 0:
            raise InputError("C and gamma must be positive, and their ranges [lowest, highest].")
        if self.tuner is None:
            return
        logarithmic = self.log_scale or isinstance(self.tuner, Grid)
        folds = default_folds(y, groups, self.n_folds)
        spread = np.linspace(0, len(X) - 1, min(len(X), MAX_SEARCH_ROWS)).round().astype(np.intp)
        rows = np.sort(np.lexsort((np.asarray(y), folds))[spread])
        distances, folds = squareform(pdist(X[rows], "sqeuclidean")).astype(np.float32), folds[rows]
        # For each setting: its loss, and whether that is final or only reached a ceiling.
        known: dict[tuple[float, float], tuple[float, bool]] = {}

        def setting(point: Floats) -> tuple[float, float]:
            # Three digits let a population that has gathered find its points already scored.
            C, gamma = (float(f"{value:.3g}") for value in (2**point if logarithmic else point))
            return C, gamma

        def score(C: float, gamma: float, ceiling: float) -> tuple[float, bool]:
            kernel = distances * -gamma
            np.exp(np.maximum(kernel, -60, out=kernel), out=kernel)  # Subnormals are slow.
            total = loss(kernel, rows, folds, C, ceiling)
            return total, total < ceiling

        def objective(points: Floats, ceilings: Floats) -> Floats:
            settings = [setting(point) for point in points]
            wanted: dict[tuple[float, float], float] = {}
            for key, ceiling in zip(settings, ceilings, strict=True):
                total, final = known.get(key, (0.0, False))
                if not final and total < ceiling:
                    wanted[key] = max(ceiling, wanted.get(key, 0.0))
            scores = parallel(delayed(score)(*key, ceiling) for key, ceiling in wanted.items())
            known.update(zip(wanted, scores, strict=True))
            return np.array([known.get(key, (0.0,))[0] for key in settings])

        n_jobs = self.n_jobs if len(rows) >= MIN_PARALLEL_ROWS else 1
        with Parallel(n_jobs, require="sharedmem") as parallel:
            found = self.tuner.search(objective, *(np.log2(bounds) if logarithmic else bounds).T)
        self.C_, self.gamma_ = setting(found.point)
        point = np.array([self.C_, self.gamma_])
        self.search_ = Search(point, found.value / len(rows), found.history / len(rows))
