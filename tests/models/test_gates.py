"""Outlier gates, intervals and confidences: how far a prediction can be trusted."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.decomposition import PCA

from spectraline_data.simulate.eggs import EggBench
from spectraline_models.training.gates import fit_gate, q_limit, t2_limit
from spectraline_models.training.pipeline import train
from spectraline_models.training.uncertainty import conformal_half_width, fit_sharpness
from tests.support.calibrations import halves, meats
from tests.support.spoilt import FAULTS

EGGS = EggBench(0).calibration(600).values


def flagged(gate, X):
    return np.mean(gate.build()(X).max(axis=1) > 1)


def test_limits_match_worked_examples():
    assert t2_limit(50, 3, alpha=0.05) == pytest.approx(8.940, abs=1e-3)
    assert q_limit(2, 2, alpha=0.05) == pytest.approx(4.744, abs=1e-3)


def test_t2_and_q_are_those_of_pca():
    gate = fit_gate(EGGS[:100])
    pca = PCA(len(gate.arrays["variances"]), svd_solver="full").fit(EGGS[:100])
    scores = pca.transform(EGGS[100:])
    t2 = (scores**2 / pca.explained_variance_).sum(axis=1)
    q = ((EGGS[100:] - pca.inverse_transform(scores)) ** 2).sum(axis=1)
    found = gate.build()(EGGS[100:]) * gate.arrays["limits"][:2]
    assert_allclose(found, np.column_stack([t2, q]), rtol=0.01)


@pytest.mark.parametrize("n_rows", [30, 100])
def test_sound_spectra_pass_and_spoilt_ones_do_not(n_rows):
    gate, new = fit_gate(EGGS[:n_rows]), EGGS[100:]
    assert flagged(gate, new) <= 0.03
    for name, spoil in FAULTS.items():
        assert flagged(gate, spoil(new, np.random.default_rng(0))) >= 0.99, name


def test_faults_among_the_training_spectra_do_not_open_the_gate():
    X, random = EGGS[:100].copy(), np.random.default_rng(0)
    for row, spoil in enumerate(FAULTS.values()):
        X[row] = spoil(EGGS, random)[row]
    gate = fit_gate(X)
    for name, spoil in FAULTS.items():
        assert flagged(gate, spoil(EGGS[100:], random)) >= 0.99, name


def test_half_width_is_the_conformal_rank():
    assert conformal_half_width(-np.arange(1.0, 20)) == 18
    assert conformal_half_width(np.arange(1.0, 10)) == 9
    assert conformal_half_width(np.arange(1.0, 9)) == math.inf


def test_sharpness_recovers_the_true_odds():
    random = np.random.default_rng(0)
    scores = random.normal(size=(5000, 3))
    truth = (2.5 * scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    assert fit_sharpness(scores, truth) == pytest.approx(2.5, rel=0.1)


def test_a_short_perfect_record_is_not_certainty():
    truth = np.arange(18) % 2
    sharpness = fit_sharpness(np.eye(2)[truth], truth)
    assert softmax([sharpness, 0])[0] == pytest.approx(19 / 20, abs=1e-3)


def test_intervals_and_confidences_hold_on_new_samples():
    calibration, new = halves(meats(2200), 200)
    targets = train(calibration, ["fat", "kind"], "pls").model.predict(new).targets
    fat, kind = targets["fat"], targets["kind"]
    assert 0.85 <= np.mean((fat.low <= new.column("fat")) & (new.column("fat") <= fat.high)) <= 0.96
    right = new.column("kind") == kind.label
    assert kind.confidence.mean() == pytest.approx(right.mean(), abs=0.05)
    assert kind.confidence[right].mean() > kind.confidence[~right].mean() + 0.15
