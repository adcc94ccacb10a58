"""Hotelling's T² and the residual Q of a principal component model, as multiples of limits."""

import numpy as np

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats


def build(mean: Floats, loadings: Floats, variances: Floats, limits: Floats) -> Function:
    """With scores t = (x − mean)·loadings: T² = Σt²/variances, and Q = ‖x − mean‖² − ‖t‖².

    `loadings` (n_bands, A) has orthonormal columns. `limits` holds those of T² and Q.
    """
    if limits.shape != (2,) or not (np.all(limits > 0) and np.all(variances > 0)):
        raise ValueError("A gate needs two positive limits, and positive variances.")
    per_score = np.column_stack([1 / variances, -np.ones(len(variances))]) / limits
    per_residual = np.array([0, 1 / limits[1]])

    def gate(X: Floats) -> Floats:
        centred = X - mean
        scores = centred.dot(loadings)
        statistics: Floats = (scores * scores).dot(per_score)
        statistics += np.vecdot(centred, centred)[:, None] * per_residual
        return np.maximum(statistics, 0, out=statistics)

    return gate
