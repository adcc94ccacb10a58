"""Synthetic problems whose answers are known."""

import numpy as np

PLANTED = {10, 11, 40}


def planted(seed=0, third=2.0):
    """100 × 60 standard normal bands, of which y depends on 10, 11 and 40."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((100, 60))
    return X, 3 * X[:, 10] - 2 * X[:, 11] + third * X[:, 40] + random.normal(0, 0.1, 100)


def smooth_spectra(n_rows=100, n_bands=600, seed=0):
    """Overlapping peaks on a baseline, and a target that is linear in three of them."""
    random = np.random.default_rng(seed)
    axis = np.linspace(0, 1, n_bands)
    centres, widths = np.linspace(0.02, 0.98, 25)[:, None], random.uniform(0.02, 0.08, (25, 1))
    amounts = random.uniform(0, 1, (n_rows, 25))
    X = 1 + amounts @ np.exp(-(((axis - centres) / widths) ** 2))
    y = 10 + amounts[:, [4, 11, 19]] @ [3, -2, 2] + random.normal(0, 0.05, n_rows)
    return X + random.normal(0, 1e-3, X.shape), y
