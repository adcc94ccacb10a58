"""Faults of an instrument, each as a function of sound spectra and a random generator."""

import numpy as np


def flat(X, _):
    return np.zeros(X.shape) + X.mean(axis=1, keepdims=True)


def noise(X, random):
    return random.normal(X.mean(), X.std(), X.shape)


def spiked(X, random):
    """One band is raised by half the spectrum's range."""
    hit = np.arange(X.shape[1]) == random.integers(X.shape[1], size=(len(X), 1))
    return X + hit * np.ptp(X, axis=1, keepdims=True) / 2


def shifted(X, _):
    """Along the axis, by a twentieth of its length."""
    return X[:, (np.arange(X.shape[1]) - X.shape[1] // 20).clip(min=0)]


def saturated(X, _):
    """The highest tenth of the bands is clipped."""
    return np.minimum(X, np.quantile(X, 0.9, axis=1, keepdims=True))


FAULTS = {fault.__name__: fault for fault in (flat, noise, spiked, shifted, saturated)}
