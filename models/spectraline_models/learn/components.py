"""The leading principal components, for searches that need them often."""

import numpy as np

from spectraline_schemas.spectra import Floats

OVERSAMPLING = 10


def principal_components(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """Orthonormal loadings (n_bands, A) and the scores' variances (A,), for A ≤ `count`.

    By subspace iteration from a fixed random start (Halko, Martinsson and Tropp 2011,
    doi:10.1137/090771806), so the cost grows only with the size of the data.
    """
    width = min(count + OVERSAMPLING, *centred.shape)
    basis = np.random.default_rng(0).standard_normal((len(centred), width))
    for _ in range(2):
        basis = np.linalg.qr(centred @ np.linalg.qr(centred.T @ basis)[0])[0]
    loadings, singular, _ = np.linalg.svd(centred.T @ basis, full_matrices=False)
    variances = singular[:count] ** 2 / max(len(centred) - 1, 1)
    return np.ascontiguousarray(loadings[:, :count]), variances
