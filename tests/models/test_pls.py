import subprocess
import sys

import numpy as np
import pytest
from ikpls.numpy import PLS as ImprovedKernelPLS
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

from spectraline_models.learn.pls import PLSRegressor
from spectraline_models.learn.pls_kernel import centred, cross_validated, fit_folds, rmsecv
from spectraline_models.learn.plsda import PLSDAClassifier
from spectraline_models.runtime.operations import closeness
from spectraline_models.validate.folds import default_folds, fold_pairs
from spectraline_schemas.errors import InputError
from tests.support.planted import planted, smooth_spectra


@pytest.mark.parametrize("estimator", [PLSRegressor(), PLSDAClassifier()], ids=repr)
def test_follows_the_scikit_learn_contract(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize(("n_components", "expected"), [(1, [17 / 65, 68 / 65]), (2, [1, 1])])
def test_coefficients_worked_by_hand(n_components, expected):
    model = PLSRegressor(n_components).fit([[1, 0], [0, 2], [-1, 0], [0, -2]], [1, 2, -1, -2])
    assert_allclose(model.coef_, expected)


@pytest.mark.parametrize("bands", [slice(100, 110), slice(0, 600, 12), slice(None)])
def test_held_out_predictions_match_nipals(bands):
    X, y = smooth_spectra()
    folds = default_folds(y)
    ours = cross_validated(X[:, bands], y[:, None], folds, 10)
    for count in (1, 4, 10):
        oracle = PLSRegression(count, scale=False)
        expected = cross_val_predict(oracle, X[:, bands], y, cv=fold_pairs(folds))
        assert_allclose(ours[count - 1, :, 0], expected, rtol=0, atol=1e-9)


def test_coefficients_match_nipals_and_the_improved_kernel_algorithm():
    X, y = smooth_spectra()
    ours = PLSRegressor(10).fit(X, y)
    nipals = PLSRegression(10, scale=False).fit(X, y)
    assert_allclose(ours.coef_, nipals.coef_[0], rtol=0, atol=1e-9)
    assert_allclose(ours.predict(X), nipals.predict(X), rtol=0, atol=1e-9)
    kernel = ImprovedKernelPLS(scale_X=False, scale_Y=False)
    kernel.fit(X, y, 10)
    assert_allclose(ours.coef_, kernel.B[-1, :, 0], rtol=0, atol=1e-9)


def test_several_targets_match_nipals():
    X, y = smooth_spectra()
    Y = np.column_stack([y, X[:, 50] - X[:, 300], X[:, 500]])
    nipals = PLSRegression(6, scale=False, tol=1e-26, max_iter=5000).fit(X, Y)
    assert_allclose(PLSRegressor(6).fit(X, Y).predict(X), nipals.predict(X), rtol=0, atol=1e-9)


def test_band_weights_equal_scaling_the_bands():
    X, y = smooth_spectra(50, 40)
    Y, weights = np.column_stack([y, X[:, 5]]), np.linspace(0, 1, 40)
    fit = fit_folds(centred(X), Y, np.ones((1, 50), dtype=bool), 4, weights[None])
    nipals = PLSRegression(4, scale=False, tol=1e-26, max_iter=5000).fit(X * weights**0.5, Y)
    assert_allclose(fit.coefficients()[0], nipals.coef_ * weights**0.5, rtol=0, atol=1e-9)


def test_scores_and_loadings_reconstruct_as_nipals_does():
    X, y = smooth_spectra()
    ours, nipals = PLSRegressor(5).fit(X, y), PLSRegression(5, scale=False).fit(X, y)
    scores = (X - ours.x_mean_) @ ours.x_rotations_
    assert_allclose(scores.T @ scores, np.eye(5), atol=1e-9)
    expected = nipals.inverse_transform(nipals.transform(X))
    assert_allclose(ours.x_mean_ + scores @ ours.x_loadings_.T, expected, atol=1e-9)


def test_components_stop_at_the_rank():
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 3)) @ random.normal(size=(3, 30))
    y = X[:, 0] + random.normal(0, 0.1, 40)
    model = PLSRegressor(10).fit(X, y)
    assert model.n_components_ == 3
    least_squares = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    assert_allclose(model.coef_, least_squares, atol=1e-9)
    errors = rmsecv(X, y, default_folds(y), 10)
    assert_array_equal(errors[3:], errors[2])


def test_duplicate_columns_share_a_coefficient_and_dead_pixels_get_none():
    X, y = planted()
    model = PLSRegressor(5).fit(np.column_stack([X[:, [10, 10, 11, 40]], np.full(100, 0.1)]), y)
    assert_allclose(model.coef_[:4], [1.5, 1.5, -2, 2], atol=0.03)
    assert model.coef_[4] == 0


def test_constant_spectra_or_target_predict_the_mean():
    X, y = planted()
    assert_array_equal(PLSRegressor().fit(X, np.full(100, 0.1)).predict(X), 0.1)
    assert_allclose(PLSRegressor().fit(np.full((100, 5), 0.1), y).predict(X[:, :5]), y.mean())


def test_groups_stop_replicates_from_flattering_the_error():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 5)
    X, y = random.normal(size=(20, 50))[groups], random.normal(size=20)[groups]
    assert PLSRegressor().fit(X, y).rmsecv_.min() < 0.01
    assert PLSRegressor().fit(X, y, groups).rmsecv_.min() > 0.5


def test_the_indicator_nearest_to_one_wins_rather_than_the_largest():
    assert closeness.build()(np.array([[1.6, 0.7, -1.3]])).argmax() == 1


def test_classes_match_nipals_on_indicators():
    X, y = smooth_spectra()
    codes = np.digitize(y, np.quantile(y, [0.3, 0.6]))
    names = np.array(["a", "b", "c"])
    nipals = PLSRegression(6, scale=False, tol=1e-20, max_iter=5000).fit(X, np.eye(3)[codes])
    expected = names[np.abs(nipals.predict(X) - 1).argmin(axis=1)]
    assert_array_equal(PLSDAClassifier(6).fit(X, names[codes]).predict(X), expected)


def test_a_class_missing_from_a_fold_costs_only_its_own_row():
    X = np.random.default_rng(0).normal(0, 0.1, (41, 3)) + np.eye(3)[[0] * 20 + [1] * 20 + [2]]
    model = PLSDAClassifier().fit(X, ["a"] * 20 + ["b"] * 20 + ["c"])
    assert model.cv_accuracy_.max() == pytest.approx(40 / 41)


def test_one_class_is_refused():
    with pytest.raises(InputError, match="only one class, fresh"):
        PLSDAClassifier().fit(np.eye(4), ["fresh"] * 4)


def test_plain_pls_never_waits_for_the_compiler():
    code = "import sys, spectraline_models.learn.plsda; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
