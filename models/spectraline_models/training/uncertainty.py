"""Intervals and confidences, from predictions for rows that the model had not seen."""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from spectraline_models.validate.folds import Indices
from spectraline_schemas.spectra import Floats

COVERAGE = 0.9


def conformal_half_width(residuals: Floats, coverage: float = COVERAGE) -> float:
    """The ⌈(m + 1)·coverage⌉-th smallest of m absolute residuals, or infinity if there is none."""
    rank = math.ceil(round((len(residuals) + 1) * coverage, 9))
    return float(np.sort(np.abs(residuals))[rank - 1]) if rank <= len(residuals) else math.inf


def fit_sharpness(scores: Floats, truth: Indices) -> float:
    """The factor s for which softmax(s × scores) best tells how often the winner is right.

    As in Platt scaling, the n true classes count as (n + 1)/(n + 2) certain, so that a perfect
    record on few samples does not give certainty. A score of −inf marks a class not learnt.
    """
    scores = scores - scores.max(axis=1, keepdims=True)
    scores = np.where(np.isfinite(scores), scores, scores[np.isfinite(scores)].min())
    unit = -np.mean(np.sort(scores, axis=1)[:, -2])  # The winner's usual lead.
    if not unit > 0:
        return 0.0
    right = (scores.argmax(axis=1) == truth) * (1 - 2 / (len(truth) + 2)) + 1 / (len(truth) + 2)

    def loss(exponent: float) -> float:
        chance = np.exp(log_softmax(scores * (math.exp(exponent) / unit), axis=1).max(axis=1))
        chance = chance.clip(max=1 - 1e-12)
        return float(-np.mean(right * np.log(chance) + (1 - right) * np.log1p(-chance)))

    return float(math.exp(minimize_scalar(loss, bounds=(-6, 4), method="bounded").x) / unit)
