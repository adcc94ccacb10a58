import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.model_selection import cross_val_score

from spectraline_models.learn.pls import PLSRegressor
from spectraline_models.validate import kennard_stone
from spectraline_models.validate.folds import SortedFolds, default_folds
from spectraline_models.validate.kennard_stone import kennard_stone_order, spxy_order
from spectraline_models.validate.splits import SPLITS, make_split
from spectraline_schemas.errors import InputError
from tests.support.planted import planted

LINE = np.array([[0.0], [1], [3], [7], [10]])


def test_folds_deal_sorted_rows_in_turn():
    assert default_folds([5.0, 1, 4, 2, 3, 0], n_folds=3).tolist() == [2, 1, 1, 2, 0, 0]


def test_folds_hold_classes_in_proportion_and_groups_whole():
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(30), 2))
    labels = np.where(groups % 3 == 0, "rare", "common")
    folds = default_folds(labels, groups)
    assert all(len(set(folds[groups == group])) == 1 for group in range(30))
    assert np.bincount(folds[labels == "rare"]).tolist() == [4] * 5


def test_folds_shrink_to_the_groups_and_refuse_just_one():
    assert default_folds([1.0, 2, 3, 4], list("aabb")).tolist() == [0, 0, 1, 1]
    with pytest.raises(InputError, match="1 group"):
        default_folds([1.0, 2, 3], list("aaa"))


def test_orders_worked_by_hand():
    assert kennard_stone_order(LINE).tolist() == [0, 4, 2, 3, 1]
    assert spxy_order(LINE, np.array([[0.0], [10], [1], [2], [3]])).tolist() == [1, 4, 0, 2, 3]


def test_spxy_with_a_constant_target_is_kennard_stone():
    assert spxy_order(LINE, np.ones((5, 1))).tolist() == [0, 4, 2, 3, 1]


@pytest.mark.parametrize("block", [7, 1024])
@pytest.mark.parametrize("ties", [False, True])
def test_blocked_order_equals_the_textbook_loop(monkeypatch, block, ties):
    monkeypatch.setattr(kennard_stone, "BLOCK", block)
    X = np.random.default_rng(0).normal(size=(120, 3))
    X = X.round() if ties else X
    distances = cdist(X, X)
    order = list(divmod(distances.argmax(), 120))
    while len(order) < 120:
        nearest = distances[order].min(axis=0)
        nearest[order] = -1
        order.append(nearest.argmax())
    assert_array_equal(kennard_stone_order(X), order)


def test_identical_rows_are_each_picked_once():
    assert kennard_stone_order(np.ones((5, 2))).tolist() == [0, 1, 2, 3, 4]


def test_kennard_stone_keeps_no_matrix_of_distances():
    X = np.random.default_rng(0).normal(size=(6000, 5))
    tracemalloc.start()
    kennard_stone_order(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 * 8 / 5


@pytest.mark.parametrize("how", SPLITS)
@pytest.mark.parametrize("classes", [False, True])
def test_every_split_keeps_groups_whole(how, classes):
    X, y = planted()
    groups = np.arange(100) % 20
    y = np.where(groups < 8, "a", "b") if classes else y
    [(calibration, test)] = make_split(how, 0.25).split(X, y, groups)
    assert sorted([*calibration, *test]) == list(range(100))
    assert len(test) == 25
    assert not set(groups[calibration]) & set(groups[test])


@pytest.mark.parametrize(
    ("how", "rows", "share", "held_out"),
    [("random", 226, 0.25, 57), ("random", 150, 1 / 3, 50), ("spxy", 200, 0.3, 60)],
)
def test_sizes_of_the_studies(how, rows, share, held_out):
    X = np.random.default_rng(0).normal(size=(rows, 3))
    assert len(next(make_split(how, share).split(X, X[:, 0]))[1]) == held_out


def test_stratified_split_takes_its_share_of_each_class():
    labels = np.repeat(["a", "b", "c", "lone"], [39, 51, 39, 1])
    _, test = next(make_split("stratified", 1 / 3).split(np.zeros((130, 1)), labels))
    assert np.unique_counts(labels[test]).counts.tolist() == [13, 17, 13]


def test_stratified_split_spans_a_numeric_target():
    y = np.random.default_rng(0).permutation(100).astype(float)
    _, test = next(make_split("stratified", 0.25).split(y[:, None], y))
    assert sorted(y[test] // 4) == list(range(25))


def test_a_seed_fixes_a_random_split():
    X, _ = planted()
    first, again, other = (next(make_split("random", 0.3, s).split(X))[1] for s in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("cv", [SortedFolds(), make_split("spxy")], ids=repr)
def test_scikit_learn_takes_the_splitters(cv):
    assert cross_val_score(PLSRegressor(10), *planted(), cv=cv).min() > 0.9


@pytest.mark.parametrize(
    ("how", "share", "message"),
    [("grouped", 0.3, "needs groups"), ("random", 30, "between 0 and 1"), ("ks", 0.3, "spxy")],
)
def test_bad_requests_are_refused(how, share, message):
    with pytest.raises(InputError, match=message):
        next(make_split(how, share).split(*planted()))
