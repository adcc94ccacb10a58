"""Principal component analysis."""

import numpy as np

from spectraline_models.exported import ExportedTransformer, varying
from spectraline_models.runtime.operations import Operation
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats


class PCA(ExportedTransformer):
    """Scores on the directions of most variance. Each loading's largest entry is positive.

    Parameters
    ----------
    n_components : How many to keep, capped at the rank. By default, the fewest that reach
        the share `variance`.
    standardise : Divide each band by its standard deviation first.

    Attributes
    ----------
    components_ : The loadings, shape (n_components_, n_bands).
    explained_variance_, explained_variance_ratio_ : Shape (n_components_,).
    """

    def __init__(
        self, n_components: int | None = None, variance: float = 0.95, standardise: bool = False
    ) -> None:
        self.n_components = n_components
        self.variance = variance
        self.standardise = standardise

    def _learn(self, X: Floats) -> list[Operation]:
        if not 0 < self.variance <= 1 or (self.n_components is not None and self.n_components < 1):
            raise InputError("PCA needs at least 1 component, or a share of variance up to 1.")
        self.mean_, live = X.mean(axis=0), varying(X)
        scale = live.astype(np.float64)
        if self.standardise and live.any():
            scale[live] /= X[:, live].std(axis=0, ddof=1)
        centred = (X - self.mean_) * scale
        if len(X) > 2 * X.shape[1]:
            centred = np.linalg.qr(centred, mode="r")  # The same Σ and V, without the tall U.
        _, sigma, loadings = np.linalg.svd(centred, full_matrices=False)
        # Centring leaves rounding errors of the size of the values, not of their spread.
        rank = np.count_nonzero(sigma > 1e-14 * np.linalg.norm(X * scale))
        ratios = sigma**2 / (sigma @ sigma or 1)
        enough = int(np.searchsorted(ratios.cumsum(), self.variance - 1e-12)) + 1
        self.n_components_ = count = max(1, min(self.n_components or enough, int(rank)))
        largest = np.abs(loadings[:count]).argmax(axis=1, keepdims=True)
        self.components_ = loadings[:count] * np.sign(
            np.take_along_axis(loadings[:count], largest, 1)
        )
        self.explained_variance_ = sigma[:count] ** 2 / max(len(X) - 1, 1)
        self.explained_variance_ratio_ = ratios[:count]
        weights = np.ascontiguousarray((self.components_ * scale).T)
        return [Operation("affine", {"weights": weights, "offset": -self.mean_ @ weights})]
