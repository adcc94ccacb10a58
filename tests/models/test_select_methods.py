"""Each selector against its published schedule, a planted signal, or a plain loop."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict, cross_val_score
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeRegressor

from spectraline_models.select.cars import CARS, schedule
from spectraline_models.select.consensus_uve import ConsensusUVE
from spectraline_models.select.intervals import interval_edges
from spectraline_models.select.ipls import IPLS
from spectraline_models.select.irf import IRF
from spectraline_models.select.irf_cars import IRFCARS
from spectraline_models.select.irf_vcpa import IRFVCPA
from spectraline_models.select.loadings import LoadingBands
from spectraline_models.select.monte_carlo_uve import MonteCarloUVE
from spectraline_models.select.mwpls import MWPLS
from spectraline_models.select.search import Search
from spectraline_models.select.sipls import SiPLS
from spectraline_models.select.spa import SPA, grow_chains
from spectraline_models.select.stability import MostFrequentBands, Stability, stability
from spectraline_models.select.uve import UVE, NoInformativeBandsWarning
from spectraline_models.select.vcpa import VCPA
from spectraline_models.validate.folds import SortedFolds, default_folds, fold_pairs
from spectraline_schemas.errors import InputError
from tests.support.planted import PLANTED, planted, smooth_spectra

SHORT_IRF = {"n_iterations": 300, "width": 5, "n_start": 5}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "selector",
    [UVE(5), MonteCarloUVE(200), CARS(), IRF(**SHORT_IRF, n_folds=5), SPA(max_bands=58)],
    ids=repr,
)
def test_recovers_the_planted_bands(selector, seed):
    selector.fit(*planted(seed))
    assert set(selector.bands_) >= PLANTED
    assert selector.rmsecv_ < selector.full_rmsecv_


@pytest.mark.parametrize("n_bands", [40, 120], ids=["narrow", "wide"])
@pytest.mark.parametrize("groups", [None, np.arange(45) // 3], ids=["rows", "groups"])
def test_uve_reliability_matches_refitting_nipals_without_each_sample(groups, n_bands):
    X, y = smooth_spectra(45, n_bands)
    units = np.arange(45) if groups is None else groups
    fits = [
        PLSRegression(4, scale=False).fit(X[units != unit], y[units != unit]).coef_[0]
        for unit in np.unique(units)
    ]
    expected = np.mean(fits, axis=0) / np.std(fits, axis=0, ddof=1)
    assert_allclose(UVE(4).fit(X, y, groups).reliability_[0], expected, rtol=1e-7)


def test_uve_does_not_depend_on_the_unit_of_the_spectra():
    X, y = planted()
    assert UVE(5).fit(X * 1e-9, y).bands_.tolist() == UVE(5).fit(X * 1e5, y).bands_.tolist()


def test_uve_reports_when_noise_does_as_well_as_every_band():
    X, y = planted()
    unrelated = y - LinearRegression().fit(X[:, :10], y).predict(X[:, :10])
    with pytest.warns(NoInformativeBandsWarning):
        uve = UVE().fit(X[:, :10], unrelated)
    assert not uve.informative_
    assert len(uve.bands_) == 10


def test_uve_unites_the_bands_of_unordered_classes():
    codes = np.arange(90) % 3
    X = np.random.default_rng(0).normal(size=(90, 30))
    X[:, [3, 14, 25]] += 4 * np.eye(3)[codes]
    assert {3, 14, 25} <= set(UVE().fit(X, np.array(list("abc"))[codes]).bands_)


def test_uve_regresses_ordered_grades_on_their_code():
    X, y = planted()
    codes = np.digitize(y, [-2, 2])
    grades = np.array(["AA", "A", "B"])[codes]
    ordered = UVE(3, ("AA", "A", "B")).fit(X, grades)
    assert_allclose(ordered.reliability_, UVE(3).fit(X, codes + 1.0).reliability_)
    with pytest.raises(InputError, match="lacks the class 'B'"):
        UVE(3, ("AA", "A")).fit(X, grades)


def test_consensus_counts_the_planted_bands_most_often():
    consensus = ConsensusUVE(50, 5).fit(*planted())
    assert set(np.argsort(consensus.counts_)[-3:]) == PLANTED
    assert set(consensus.bands_) == set(np.flatnonzero(consensus.counts_ >= consensus.threshold_))


def test_consensus_takes_the_higher_threshold_when_accuracies_tie():
    labels = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 20))
    X[:, 4] += 20 * labels
    consensus = ConsensusUVE(30, 2).fit(X, labels)
    assert consensus.scores_[:2].tolist() == [1, 1]
    assert consensus.bands_.tolist() == [4]


def test_cars_schedule_of_the_steak_study():
    assert schedule(618, 100)[[0, 58, 99]].tolist() == [618, 21, 2]


def test_cars_runs_stay_under_the_schedule():
    cars = CARS().fit(*planted())
    assert (cars.sizes_ <= schedule(60, 50)[: len(cars.sizes_)]).all()
    assert np.count_nonzero(cars.coefficient_paths_, axis=1).tolist() == cars.sizes_.tolist()
    assert cars.errors_[cars.best_run_ - 1] == cars.errors_.min() == cars.rmsecv_


def test_vcpa_schedule_of_the_steak_study():
    vcpa = VCPA(max_components=1, n_folds=2).fit(*smooth_spectra(8, 618))
    assert vcpa.sizes_[[0, 24, 49]].tolist() == [573, 93, 14]
    assert vcpa.subset_sizes_[[0, 49]].tolist() == [24, 7]
    assert len(vcpa.survivors_) == 14
    assert vcpa.n_evaluations_ == 66_383


def test_a_short_vcpa_finds_two_planted_bands():
    assert {10, 11} <= set(VCPA(500, 10, 8).fit(*planted(third=0)).bands_)


def test_vcpa_on_few_bands_only_tries_every_subset():
    X, y = planted()
    vcpa = VCPA().fit(X[:, [10, 11, 40]], y)
    assert vcpa.n_evaluations_ == 7
    assert vcpa.bands_.tolist() == [0, 1, 2]


def test_irf_intervals_and_unions_of_the_steak_study():
    X, y = smooth_spectra(20, 618)
    irf = IRF(10, 20, 50, min_intervals=10, max_components=2).fit(X, y)
    assert (len(irf.frequencies_), len(irf.errors_)) == (599, 590)
    ranking = np.argsort(-irf.frequencies_, kind="stable")
    search = Search(X, y, n_folds=10, max_components=2)
    for count in (10, 77, 599):
        union = np.unique(ranking[:count, None] + np.arange(20))
        assert irf.errors_[count - 10] == pytest.approx(search.error(union))


@pytest.mark.parametrize(
    "chain", [IRFCARS(**SHORT_IRF), IRFVCPA(**SHORT_IRF, n_subsets=300, n_rounds=5)], ids=repr
)
def test_chained_results_lie_inside_that_of_irf(chain):
    X, y = planted()
    assert PLANTED <= set(chain.fit(X, y).bands_) < set(IRF(**SHORT_IRF).fit(X, y).bands_)


def test_spa_projection_worked_by_hand():
    columns = np.array([[1, 0, 0], [2, 0.1, 0], [0, 0, 1], [0, 3, 0]]).T
    assert grow_chains(columns, np.array([0]), 4)[0].tolist() == [[0, 3, 2, -1]]


@pytest.mark.parametrize("groups", [None, np.arange(30) // 2], ids=["rows", "groups"])
def test_spa_errors_match_refitting_least_squares(groups):
    X, y = smooth_spectra(30, 40)
    spa = SPA(3, 8).fit(X, y, groups)
    cv = LeaveOneOut() if groups is None else fold_pairs(default_folds(y, groups))
    for size in (1, 3, len(spa.chain_)):
        predicted = cross_val_predict(LinearRegression(), X[:, spa.chain_[:size]], y, cv=cv)
        assert spa.errors_[size - 1] == pytest.approx(np.sqrt(np.mean((predicted - y) ** 2)))
    assert 3 <= len(spa.bands_) <= 8


def test_the_first_intervals_take_the_bands_left_over():
    assert np.diff(interval_edges(10, 3)).tolist() == [4, 3, 3]


def test_four_of_twenty_intervals_make_4845_models():
    assert len(SiPLS(max_components=1).fit(*planted()).errors_) == 4845


def test_interval_methods_find_the_planted_stretches():
    X, y = planted()
    assert IPLS(6).fit(X, y).interval_ == 1
    sipls = SiPLS(6, 2).fit(X, y)
    assert (sipls.intervals_, sipls.ranges_) == ((1, 4), [(10, 20), (40, 50)])
    window = MWPLS(5).fit(X, y)
    assert len(window.bands_) == 5
    assert {10, 11} <= set(window.bands_)


def test_windows_are_cut_short_at_the_ends():
    X, y = planted()
    assert MWPLS(3).fit(X[:, 10:20], y).ranges_ in ([(0, 2)], [(0, 3)])


def test_loadings_rank_uncorrelated_bands_by_their_spread():
    X = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) * [1, 3, 2]
    selector = LoadingBands(3, standardise=False).fit(X, np.arange(4.0))
    assert selector.ranking_.tolist() == [1, 2, 0]


def test_loadings_choose_their_count_by_the_classifier():
    X, y = smooth_spectra(60, 80)
    labels = np.where(y > np.median(y), "high", "low")
    selector = LoadingBands(max_bands=6, estimator=SVC()).fit(X, labels)
    expected = [
        cross_val_score(SVC(), X[:, selector.ranking_[:size]], labels, cv=SortedFolds()).mean()
        for size in range(1, 7)
    ]
    assert_allclose(selector.accuracies_, expected)
    assert len(selector.bands_) == np.argmax(np.round(expected, 9)) + 1


def test_jaccard_index_worked_by_hand():
    result = Stability(np.array([[1, 1, 1, 0], [0, 1, 1, 1]], dtype=bool), np.zeros(2))
    assert result.jaccard == 0.5
    assert result.frequencies.tolist() == [0.5, 1, 1, 0.5]


def test_a_deterministic_selector_is_wholly_stable_and_a_random_one_is_not():
    X, y = planted()
    assert stability(IPLS(6), X, y, n_repeats=3).jaccard == 1
    assert stability(CARS(20), X, y, n_repeats=5).jaccard < 1
    assert stability(SelectFromModel(ExtraTreeRegressor()), X, y, n_repeats=5).jaccard < 1


def test_the_most_frequent_bands_are_the_planted_ones():
    assert set(MostFrequentBands(CARS(20), 20, 3).fit(*planted()).bands_) == PLANTED
