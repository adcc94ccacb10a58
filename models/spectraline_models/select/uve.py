"""Uninformative variable elimination (Centner and others 1996, doi:10.1021/ac960321m)."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectraline_models.exported import DataWarning
from spectraline_models.learn.pls_kernel import centred
from spectraline_models.select.base import BandSelector
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices, training_masks
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats

WORTH_ROTATING = 40
"""Segments. With fewer, the fits cost less than a QR decomposition."""


class NoInformativeBandsWarning(DataWarning):
    """No band was more reliable than noise, so all were kept."""


def reliability(B: Floats) -> Floats:
    """c = mean(b)/sd(b) over the fits B (F, k, p), with 0/0 = 0: shape (k, p)."""
    mean = B.mean(axis=0)
    spread = np.maximum(B.std(axis=0, ddof=1), np.finfo(float).eps * np.abs(mean))
    ratio: Floats = np.divide(mean, spread, out=np.zeros_like(mean), where=spread > 0)
    return ratio


class Elimination(NamedTuple):
    """The reliabilities of one run: a row for the target, or for each class against the rest."""

    real: Floats
    noise: Floats

    @property
    def cutoff(self) -> Floats:
        return np.abs(self.noise).max(axis=1)

    @property
    def kept(self) -> NDArray[np.bool_]:
        return (np.abs(self.real) > self.cutoff[:, None]).any(axis=0)


def eliminate(
    X: Floats,
    y: NDArray[Any],
    segments: Indices,
    n_components: int,
    random: np.random.Generator,
    n_jobs: int | None,
) -> Elimination:
    """Append as many noise columns as X has bands, and refit without each segment of rows.

    The noise is meant to be too faint to affect the fit, and reliability does not depend on its
    size. So it is left out of the fit, which halves the work and suits spectra in any unit.
    """
    (n, p), columns = X.shape, [X, random.random(X.shape)]
    fitted, outputs = np.arange(p), np.arange(2 * p)
    if p > 2 * n and segments.max() >= WORTH_ROTATING:
        # X = RᵀQᵀ. PLS finds the same scores in the n columns of Rᵀ, and no digit is lost.
        columns.append(np.linalg.qr(centred(X).T, mode="r").T)
        fitted = 2 * p + np.arange(n)
    search = Search(np.hstack(columns), y, n_jobs=n_jobs)
    B = search.coefficients(fitted, training_masks(segments), n_components, outputs)
    return Elimination(*np.hsplit(reliability(B), 2))


class UVEFamily(BandSelector):
    """Methods that judge a band by how steady its PLS coefficient is.

    Parameters
    ----------
    n_components : int or None
        None chooses the count beforehand, by cross-validation on all bands.
    class_order : sequence or None
        Grades from best to worst, such as ("AA", "A", "B"), to regress on their codes 1, 2, 3.
        Without it each class is fitted against the rest, and their bands are united.

    Attributes
    ----------
    n_components_ : int
    """

    n_components: int | None
    class_order: Sequence[Any] | None

    def _regression(self, search: Search) -> Search:
        """`search` with ordered classes coded. Sets `n_components_`."""
        if self.class_order is not None and search.has_classes:
            codes = {label: code for code, label in enumerate(self.class_order, start=1)}
            if unknown := set(search.y.tolist()) - codes.keys():
                raise InputError(f"class_order lacks the class {min(unknown)!r}; add it.")
            y = np.array([codes[label] for label in search.y.tolist()], dtype=np.float64)
            search = Search(
                search.X, y, search.groups, self.n_folds, self.max_components, self.n_jobs
            )
        if self.n_components is None:
            self.n_components_ = int(search.rmsecv(search.every_band).argmin()) + 1
        else:
            self._require(n_components=1)
            self.n_components_ = self.n_components
        return search

    def _keep_all(self, search: Search) -> Indices:
        warnings.warn(
            f"{type(self).__name__} found no band more reliable than noise, and kept them all. "
            "Check the reference values, or add samples.",
            NoInformativeBandsWarning,
            stacklevel=4,
        )
        return np.flatnonzero(search.live)


class UVE(UVEFamily):
    """Keep the bands whose coefficients are steadier than those of every added noise column.

    If there are none it warns, and keeps all. See `UVEFamily` and `BandSelector` for the rest.

    Parameters
    ----------
    max_segments : int
        Each row, or group, is left out in turn. Past this many, they are left out several at a
        time, so that the cost grows with the rows and not with their square.

    Attributes
    ----------
    reliability_, noise_reliability_ : ndarray of shape (n_targets, n_bands)
    cutoff_ : ndarray of shape (n_targets,)
    informative_ : bool
        Whether any band passed.
    """

    def __init__(
        self,
        n_components: int | None = None,
        class_order: Sequence[Any] | None = None,
        max_segments: int = 250,
        max_components: int = 10,
        n_folds: int = 5,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_components = n_components
        self.class_order = class_order
        self.max_segments = max_segments
        self.max_components = max_components
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _select(self, search: Search) -> Indices:
        self._require(max_segments=2)
        search = self._regression(search)
        segments = search.codes % self.max_segments
        random = np.random.default_rng(self.random_state)
        run = eliminate(search.X, search.y, segments, self.n_components_, random, self.n_jobs)
        self.reliability_, self.noise_reliability_, self.cutoff_ = run.real, run.noise, run.cutoff
        self.informative_ = bool(run.kept.any())
        return np.flatnonzero(run.kept) if self.informative_ else self._keep_all(search)
