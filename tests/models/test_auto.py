"""`auto` finds what is planted, and otherwise yields to PLS. All the spectra are simulated."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from spectraline_models.auto import candidates, kernels
from spectraline_models.auto.blend import blend_weights
from spectraline_models.auto.estimators import AutoClassifier, AutoRegressor
from spectraline_models.auto.search import Entry, choose, search_rows
from spectraline_models.auto.views import View, quiet_range
from spectraline_models.recipes.schema import load_recipe
from spectraline_models.training.fitting import fit_recipe
from spectraline_models.validate.merit import rmse
from tests.support.calibrations import scattered
from tests.support.planted import smooth_spectra


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def against_pls(X, y, n_rows, effort="normal"):
    """`auto` fitted to the first rows, and its error on the others as a multiple of PLS's."""
    auto = AutoRegressor(effort).fit(X[:n_rows], y[:n_rows])
    pls = fit_recipe(load_recipe("pls"), X[:n_rows], y[:n_rows], np.arange(X.shape[1]))
    new, truth = X[n_rows:], y[n_rows:]
    return auto, rmse(truth, auto.predict(new)) / rmse(truth, pls.outputs(new)[:, 0])


@pytest.mark.parametrize("kind", [AutoRegressor, AutoClassifier])
def test_scikit_learn_contract(kind):
    check_estimator(kind("low"), on_skip=None)


@pytest.mark.parametrize("effort", ["low", "normal", "high"])
def test_a_curved_response_under_scatter(effort):
    X, share = scattered(400)
    auto, ratio = against_pls(X, np.exp(share / 25), 100, effort)
    assert ratio < 0.4
    assert "SNV" in auto.members_[0].name
    assert "Gaussian" in auto.members_[0].name


def test_a_few_bands_among_noise():
    X = np.random.default_rng(0).normal(size=(300, 150))
    auto, ratio = against_pls(X, X[:, 40] - X[:, 110], 70)
    assert ratio < 0.2
    assert {40, 110} <= set(auto.members_[0].bands.tolist())


@pytest.mark.parametrize("seed", range(3))
def test_drift_costs_no_more_than_it_costs_pls(seed):
    X, y = smooth_spectra(200, 80, seed)
    hump = np.sin(np.linspace(0, 5, 80))
    drift = np.random.default_rng(seed).normal(0.002, 0.005, (200, 1)).cumsum(axis=0)
    assert against_pls(X + drift * hump, y, 100)[1] < 1.1


def test_classes_that_no_plane_separates():
    X, share = scattered(500)
    labels = np.where(np.abs(share - 33) < 9, "usual", "odd")
    auto = AutoClassifier("low").fit(X[:150], labels[:150])
    assert auto.score(X[150:], labels[150:]) > 0.9


@pytest.mark.parametrize(("on_blocks", "joins"), [(0.5, True), (1.3, False)])
def test_a_flexible_model_must_also_win_on_blocks_of_rows(on_blocks, joins):
    residuals = np.random.default_rng(0).normal(size=(2, 100, 1))
    flexible = residuals * np.array([0.2, on_blocks])[:, None, None]
    entries = [
        Entry(family, View(), candidates.Candidate(family, errors, solve=None))
        for family, errors in (("pls", residuals), ("gaussian", flexible))
    ]
    weights, verdict = choose(entries, 100, most=10)
    assert weights[1] > 0.9 if joins else weights.tolist() == [1, 0]
    assert verdict.startswith("With Gaussian" if joins else "Nothing beat PLS")


def test_few_samples_spread_the_blend_and_many_sharpen_it():
    residuals = np.random.default_rng(0).normal(size=100) * np.array([[1], [1.1]])
    few, many = (blend_weights(residuals, np.ones(2), n)[0] for n in (10, 400))
    assert 0.5 < few < 0.7 < 0.99 < many


def test_both_tests_keep_groups_whole_and_blocks_are_consecutive():
    groups = np.arange(60) // 3
    tests = candidates.Tests(np.random.default_rng(0).normal(size=60), groups, 10)
    assert not np.ptp(tests.folds.reshape(2, 20, 3), axis=2).any()
    assert [rows.tolist() for rows in tests.held_out[10:]] == np.arange(60).reshape(5, 12).tolist()


def test_ridge_residuals_equal_those_of_refitting():
    X, y = smooth_spectra(40, 30)
    Z, Y = View().standardised(X)[0], (y - y.mean())[:, None]
    tests = candidates.Tests(y, np.arange(40), 5)
    (ridge,) = kernels.kernel_candidates(Z, Y, tests, [])
    for fold, (kept, rows) in enumerate(zip(tests.training, tests.held_out, strict=True)):
        weights, offset, _ = ridge.solve(Z[kept], Y[kept])
        expected = Y[rows] - Z[rows] @ weights - offset
        assert_allclose(ridge.residuals[fold // 5, rows], expected, atol=1e-5)


@pytest.mark.parametrize("most_exact", [2000, 0], ids=["exact", "landmarks"])
def test_a_gaussian_process_equals_kernel_ridge(most_exact, monkeypatch):
    monkeypatch.setattr(kernels, "MAX_EXACT_ROWS", most_exact)
    X, y = scattered(60)
    Z, Y = View().standardised(X)[0], ((y - y.mean()) / y.std())[:, None]
    weights, offset, curve = kernels._solve(Z, Y, 0.01, kernels.Shape(5, 0.5, 0.35))
    S = Z @ curve.loadings * curve.scales
    found = Z @ weights + offset + np.exp(-0.35 * cdist(S, curve.support) ** 2) @ curve.weights
    K = kernels.INTERCEPT + Z @ Z.T + np.exp(-0.35 * cdist(S, S) ** 2) / 0.35
    assert_allclose(found, KernelRidge(0.01, kernel="precomputed").fit(K, Y).predict(K), atol=1e-6)


def test_the_folded_steps_equal_the_members_one_by_one():
    X, share = scattered(120)
    auto = AutoRegressor().fit(X[:60], share[:60] + np.random.default_rng(0).normal(0, 2, 60))
    new, total = X[60:].astype(np.float32), 0
    for member in auto.members_:
        Z = (member.pretreat(new) - member.mean) / member.size
        weights, offset, curve = member.solution
        total += member.weight * (Z @ weights + offset)
        if curve:
            squares = cdist(Z @ curve.loadings * curve.scales, curve.support) ** 2
            total += member.weight * np.exp(-curve.gamma * squares) @ curve.weights
    assert len({member.pretreat for member in auto.members_}) > 2
    assert_allclose(auto.predict(new), (auto.centre_ + auto.spread_ * total)[:, 0], atol=1e-3)


def test_noisy_ends_are_found():
    X, _ = smooth_spectra(50, 400)
    assert quiet_range(X) is None
    X[:, 370:] += np.random.default_rng(0).normal(0, 0.05, (50, 30))
    assert quiet_range(X) == pytest.approx((0, 370), abs=3)


def test_a_search_on_some_rows_keeps_a_rare_class():
    labels = np.where(np.arange(5000) < 6, "rare", "usual")
    rows = search_rows(labels, np.arange(5000), 300, seed=0)
    assert len(set(rows)) == 300
    assert np.sum(rows < 6) >= 5


def test_many_rows_take_no_square_of_memory():
    X, share = scattered(12_000, 40)
    tracemalloc.start()
    try:
        _, ratio = against_pls(X, np.exp(share / 25), 11_000, "low")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert ratio < 0.4
    assert peak < 11_000**2 * 8 / 4


@pytest.mark.parametrize("n_classes", [5, 30])
def test_classes_in_a_row_are_told_apart_as_well_as_by_lda(n_classes):
    X, y = smooth_spectra(900, 80)
    labels = y.argsort().argsort() * n_classes // len(y)
    auto = AutoClassifier("low").fit(X[:300], labels[:300])
    oracle = make_pipeline(PCA(24), LinearDiscriminantAnalysis()).fit(X[:300], labels[:300])
    assert auto.score(X[300:], labels[300:]) > oracle.score(X[300:], labels[300:]) - 0.05
