"""How unlike the training spectra a spectrum is: T² and Q, as multiples of their limits."""

import numpy as np

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats


def build(
    mean: Floats, loadings: Floats, variances: Floats, limits: Floats, probes: Floats
) -> Function:
    """With scores t = (x − mean)·loadings: T² = Σt²/variances, and Q = ‖x − mean‖² − ‖t‖².

    `loadings` (n_bands, A) has orthonormal columns, and `limits` holds those of T², of Q and of
    the `plateau`. A wide calibration can explain a clipped, flat or offset spectrum, so these
    are tested for directly: each (x − mean)·`probes` (n_bands, k) must stay under 1. A test that
    fails counts as Q.
    """
    if limits.shape != (3,) or not (np.all(limits > 0) and np.all(variances > 0)):
        raise ValueError("A gate needs three positive limits, and positive variances.")
    t2_limit, q_limit, plateau_limit = limits.tolist()
    count = len(variances)
    directions = np.column_stack([loadings, probes])
    shares = np.zeros((directions.shape[1], 2))
    shares[:count, 0], shares[:count, 1] = 1 / (variances * t2_limit), 1 / q_limit

    def gate(X: Floats) -> Floats:
        centred = X - mean
        scores = centred.dot(directions)
        statistics: Floats = (scores * scores).dot(shares)
        q = np.vecdot(centred, centred) / q_limit - statistics[:, 1]
        fault = np.maximum(np.maximum.reduce(scores[:, count:], 1), plateau(X) / plateau_limit)
        np.maximum(q, fault * (fault > 1), out=statistics[:, 1])
        return statistics

    return gate


def plateau(X: Floats) -> Floats:
    """The number of bands at each spectrum's highest value."""
    counts: Floats = np.add.reduce(np.maximum.reduce(X, 1)[:, None] == X, 1, np.int32)
    return counts
