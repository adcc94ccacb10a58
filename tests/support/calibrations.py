"""Simulated calibration sets, in memory and as files."""

import csv
import io
from dataclasses import replace

import numpy as np

from spectraline_schemas.spectra import Spectra


def table(X, **columns):
    """Spectra from 900 nm in steps of 2, with ids s0, s1, … and these columns."""
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    arrays = {
        name: a.astype(object if a.dtype.kind in "UO" else float) for name, a in arrays.items()
    }
    ids = [f"s{row}" for row in range(len(X))]
    return Spectra(900 + 2.0 * np.arange(X.shape[1]), X, ids, columns=arrays)


def meats(n_rows=80, n_bands=60, seed=0):
    """`fat` is linear in the spectrum, with a lab error of 0.05. `kind` is lean up to 11.5."""
    random, axis = np.random.default_rng(seed), np.linspace(0, 1, n_bands)
    peaks = np.exp(-(((axis - np.linspace(0.05, 0.95, 6)[:, None]) / 0.12) ** 2))
    amounts = random.uniform(0.3, 0.6, (n_rows, 6)) + np.array([0, 0.5, 0, 0, 1, 0])
    X = 1 + amounts @ peaks + random.normal(0, 1e-3, (n_rows, n_bands))
    fat = 7 + 10 * amounts[:, 2] + random.normal(0, 0.05, n_rows)
    return table(X, fat=fat, kind=np.where(fat > 11.5, "rich", "lean"))


def halves(spectra, n_first):
    rows = np.arange(len(spectra))
    return spectra.take(rows[:n_first]), spectra.take(rows[n_first:])


def on_another_instrument(spectra):
    """The same samples, with a tilted gain, an offset, and the axis a fifth of a band out."""
    X, tilt = spectra.values, np.linspace(0.9, 1.15, len(spectra.axis))
    shifted = 0.8 * X + 0.2 * np.column_stack([X[:, 1:], X[:, -1]])
    return replace(spectra, values=shifted * tilt + 0.3 * np.sin(40 * tilt))


def scattered(n_rows, n_bands=80, seed=0):
    """Three constituents under scatter that multiplies and offsets. y is the first one's share."""
    random, axis = np.random.default_rng(seed), np.linspace(0, 1, n_bands)
    peaks = np.exp(-(((axis - np.array([[0.3], [0.45], [0.7]])) / 0.1) ** 2))
    shares = random.dirichlet([4, 4, 4], n_rows)
    X = shares @ peaks * random.uniform(0.5, 1.5, (n_rows, 1)) + random.uniform(0.2, 1, (n_rows, 1))
    return X + random.normal(0, 1e-3, X.shape), 100 * shares[:, 0]


def printed_rows(result):
    """The CSV that a command printed, as one dictionary for each row."""
    return list(csv.DictReader(io.StringIO(result.stdout)))
