import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import linregress
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, SVR

from spectraline_models.learn import svm
from spectraline_models.learn.gbdt import GBDTRegressor
from spectraline_models.learn.knn import KNNClassifier
from spectraline_models.learn.smo import misclassified, squared_error
from spectraline_models.learn.stepwise import StepwiseRegressor
from spectraline_models.learn.svc import SVClassifier
from spectraline_models.learn.svr import SVRegressor
from spectraline_models.tune.grid import Grid
from spectraline_models.tune.salp_swarm import SalpSwarm
from spectraline_models.validate.folds import default_folds, fold_pairs
from spectraline_models.validate.merit import rmse
from tests.support.planted import PLANTED, planted


def clouds(n_classes, n_rows=90, seed=0):
    """Overlapping classes, and a curved numeric target on the same rows."""
    random = np.random.default_rng(seed)
    codes = np.arange(n_rows) % n_classes
    X = np.eye(5)[codes] + random.normal(0, 0.5, (n_rows, 5))
    return X, codes, 20 + 5 * np.sin(2 * X[:, 0]) + X[:, 1] + random.normal(0, 0.3, n_rows)


def test_knn_votes_and_gives_a_tie_to_the_nearest():
    points, labels = [[0], [1], [10]], ["a", "a", "b"]
    votes = [KNNClassifier(k).fit(points, labels).predict([[9]])[0] for k in (1, 2, 3)]
    assert votes == ["b", "b", "a"]


def test_knn_and_its_choice_of_k_agree_with_scikit_learn():
    (X, codes, _), (new, *_) = clouds(2), clouds(2, seed=1)
    groups = np.arange(90) // 3
    knn, cv = KNNClassifier().fit(X, codes, groups), fold_pairs(default_folds(codes, groups))
    for k in (1, 5, 19):
        oracle = KNeighborsClassifier(k).fit(X, codes)
        assert (KNNClassifier(k).fit(X, codes).predict(new) == oracle.predict(new)).all()
        assert knn.cv_errors_[k - 1] == np.mean(cross_val_predict(oracle, X, codes, cv=cv) != codes)
    assert knn.cv_errors_[knn.k_ - 1] == knn.cv_errors_.min()


def test_stepwise_enters_the_planted_bands_first_and_is_least_squares_on_its_members():
    X, y = planted()
    model = StepwiseRegressor().fit(np.column_stack([X, X]), y)
    members = model.selected_ % 60
    assert set(members[:3]) == PLANTED
    assert len(set(members)) == len(members)
    oracle = LinearRegression().fit(X[:, members], y)
    assert_allclose(model.predict(np.column_stack([X, X])), oracle.predict(X[:, members]))


def test_stepwise_enters_at_the_p_value_of_the_t_test():
    X, y = planted()
    p = linregress(X[:, 0], y).pvalue
    sizes = [len(StepwiseRegressor(p * f, 1).fit(X[:, :1], y).selected_) for f in (0.999, 1.001)]
    assert sizes == [0, 1]


def test_stepwise_drops_a_proxy_once_the_real_causes_are_in():
    a, b, noise, error = np.random.default_rng(1).normal(size=(4, 200))
    X, y = np.column_stack([a + b + 0.5 * noise, a, b]), a + b + 0.05 * error
    assert np.corrcoef(X.T, y)[-1, :3].argmax() == 0
    assert set(StepwiseRegressor().fit(X, y).selected_) == {1, 2}


def test_two_stumps():
    model = GBDTRegressor(2, max_depth=1, learning_rate=0.5).fit([[0], [1]], [0, 4])
    assert_allclose(model.predict([[0], [1]]), [0.5, 3.5])


@pytest.mark.parametrize(("depth", "least"), [(1, 1), (3, 1), (5, 7)])
def test_boosting_equals_exact_boosting_on_few_rows(depth, least):
    X, _, y = clouds(3, 200)
    model = GBDTRegressor(40, depth, min_samples_leaf=least).fit(X, y)
    oracle = GradientBoostingRegressor(n_estimators=40, max_depth=depth, min_samples_leaf=least)
    assert_allclose(model.predict(X), oracle.fit(X, y).predict(X))
    assert model.train_rmse_[-1] == pytest.approx(rmse(y, oracle.predict(X)))


def test_boosting_matches_a_histogram_booster_on_new_rows():
    (X, _, y), (new, _, truth) = clouds(3, 2000), clouds(3, 1000, seed=1)
    oracle = HistGradientBoostingRegressor(max_iter=60, max_depth=3, min_samples_leaf=1)
    ours, theirs = (rmse(truth, m.fit(X, y).predict(new)) for m in (GBDTRegressor(60), oracle))
    assert ours == pytest.approx(theirs, rel=0.05)


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_svc_votes_as_scikit_learn_does(n_classes):
    (X, codes, _), (new, *_) = clouds(n_classes), clouds(n_classes, 500, seed=1)
    assert (SVClassifier(5).fit(X, codes).predict(new) == SVC(C=5).fit(X, codes).predict(new)).all()


def test_svr_is_scikit_learns_on_the_standardised_target():
    (X, _, y), (new, *_) = clouds(3), clouds(3, seed=1)
    oracle = SVR(C=5).fit(X, (y - y.mean()) / y.std(ddof=1))
    expected = oracle.predict(new) * y.std(ddof=1) + y.mean()
    assert_allclose(SVRegressor(5).fit(X, y).predict(new), expected)


@pytest.mark.parametrize(("C", "gamma"), [(0.5, 0.1), (1, 1), (30, 0.05), (100, 5)])
def test_the_search_scores_settings_as_scikit_learn_does(C, gamma):
    X, codes, y = clouds(3)
    codes[0] = 3  # One fold trains without this class.
    folds = default_folds(codes, n_folds=10)
    K, cv = rbf_kernel(X, gamma=gamma), fold_pairs(folds)
    wrong = np.sum(cross_val_predict(SVC(C=C, gamma=gamma), X, codes, cv=cv) != codes)
    assert misclassified(K, codes, folds, float(C), np.inf) == wrong
    errors = cross_val_predict(SVR(C=C, gamma=gamma), X, y, cv=cv) - y
    assert squared_error(K, y, 0.1, folds, float(C), np.inf) == pytest.approx(errors @ errors, 2e-3)


def test_a_tuned_svc_is_the_first_best_of_an_exhaustive_search():
    X, codes, _ = clouds(3)
    groups = np.arange(90) // 6
    cv = fold_pairs(default_folds(codes, groups))
    errors = {
        (C, gamma): np.mean(cross_val_predict(SVC(C=C, gamma=gamma), X, codes, cv=cv) != codes)
        for C in (1, 4, 16)
        for gamma in (0.25, 1, 4)
    }
    model = SVClassifier(tuner=Grid(2), C_range=(1, 16), gamma_range=(0.25, 4))
    model.fit(X, codes, groups)
    assert (model.C_, model.gamma_) == min(errors, key=errors.get)
    assert model.search_.value == min(errors.values())


def test_a_tuned_svr_reports_its_rmsecv_on_any_number_of_workers(monkeypatch):
    monkeypatch.setattr(svm, "MIN_PARALLEL_ROWS", 0)
    X, _, y = clouds(3)
    one, two = (
        SVRegressor(tuner=SalpSwarm(6, 10), C_range=(1, 100), n_jobs=n).fit(X, y) for n in (1, 2)
    )
    assert np.array_equal(one.search_.history, two.search_.history)
    assert (one.C_, one.gamma_) == (two.C_, two.gamma_)
    cv = fold_pairs(default_folds(y))
    expected = rmse(y, cross_val_predict(SVRegressor(one.C_, one.gamma_), X, y, cv=cv))
    assert one.search_.value == pytest.approx(expected, rel=0.02)


def test_a_search_on_many_rows_samples_every_class(monkeypatch):
    monkeypatch.setattr(svm, "MAX_SEARCH_ROWS", 60)
    X, codes, _ = clouds(3, 600)
    model = SVClassifier(tuner=Grid(4)).fit(X, codes)
    assert model.search_.value * 60 == pytest.approx(round(model.search_.value * 60))
    assert model.score(X, codes) > 0.75
