"""What every band selector must do. Each method's own check values are in test_select_methods."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from spectraline_models.learn.pls import PLSRegressor
from spectraline_models.learn.pls_kernel import rmsecv
from spectraline_models.select import parallel
from spectraline_models.select.cars import CARS
from spectraline_models.select.consensus_uve import ConsensusUVE
from spectraline_models.select.ipls import IPLS
from spectraline_models.select.irf import IRF
from spectraline_models.select.irf_cars import IRFCARS
from spectraline_models.select.irf_vcpa import IRFVCPA
from spectraline_models.select.loadings import LoadingBands
from spectraline_models.select.moments import Moments
from spectraline_models.select.monte_carlo_uve import MonteCarloUVE
from spectraline_models.select.mwpls import MWPLS
from spectraline_models.select.search import Search
from spectraline_models.select.sipls import SiPLS
from spectraline_models.select.spa import SPA
from spectraline_models.select.stability import MostFrequentBands
from spectraline_models.select.uve import UVE
from spectraline_models.select.vcpa import VCPA
from spectraline_models.validate.folds import fold_pairs, training_masks
from spectraline_schemas.errors import InputError
from tests.support.planted import planted, smooth_spectra

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore:.*no band more reliable than noise"
)

SHORT_VCPA = {"n_subsets": 200, "n_rounds": 4, "n_survivors": 6}
SELECTORS = [
    UVE(),
    MonteCarloUVE(20),
    ConsensusUVE(4),
    CARS(10),
    VCPA(**SHORT_VCPA),
    IRF(20, 5, 5),
    IRFCARS(20, 5, 5, n_runs=10),
    IRFVCPA(20, 5, 5, **SHORT_VCPA),
    SPA(max_bands=8),
    IPLS(6),
    SiPLS(6, 2),
    MWPLS(5),
    LoadingBands(max_bands=5),
    MostFrequentBands(CARS(10), 3, n_jobs=1),
]


@pytest.fixture(params=SELECTORS, ids=lambda selector: type(selector).__name__)
def selector(request):
    return clone(request.param)


def test_follows_the_scikit_learn_contract(selector):
    check_estimator(selector, on_skip=None)


def test_export_takes_the_same_bands(selector):
    X, y = planted()
    [take] = selector.fit(X, y).export()
    assert_array_equal(take.build()(X), selector.transform(X))


def test_a_seed_gives_the_same_answer_on_any_number_of_workers(selector, monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_SHARING", 1e5)
    X, y = smooth_spectra(60, 80)
    alone, shared = (clone(selector).set_params(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    for name, value in vars(alone).items():
        if name.endswith("_") and isinstance(value, np.ndarray | float):
            assert_array_equal(getattr(shared, name), value)


def test_finds_the_band_that_tells_classes_apart(selector):
    labels = np.repeat(["a", "b", "c"], 30)
    X = np.random.default_rng(0).normal(size=(90, 12))
    X[:, 6:8] += np.repeat([[0, 0], [6, 6], [12, 12]], 30, axis=0)
    assert {6, 7} & set(selector.fit(X, labels).bands_)


def degenerate_cases():
    X, y = planted()
    X = X[:, 8:20]
    random = np.random.default_rng(1)
    yield "dead pixels", np.where(np.arange(12) % 3 == 1, 0.1, X), y, None
    yield "one live band", np.where(np.arange(12) == 9, X, 0.1), y, None
    yield "duplicate columns", X[:, [2, 3] * 6], y, None
    yield "rank three", X[:, 1:4] @ random.normal(size=(3, 12)), y, None
    yield "exact fit", X, X[:, 2], None
    yield "one band", X[:, 2:3], y, None
    yield "four rows", X[:4], y[:4], None
    yield "two groups", X, y, np.arange(100) % 2
    yield "a class in one row", X, np.where(y == y.max(), "rare", np.where(y > 0, "a", "b")), None
    yield "one row differs", X, np.arange(100.0) // 99, None
    yield "counts", X * 1e4 + 3e4, y, None


@pytest.mark.parametrize("case", list(degenerate_cases()), ids=lambda case: case[0])
def test_degenerate_data_gives_bands_and_finite_figures(selector, case):
    _, X, y, groups = case
    selector.fit(X, y, groups)
    assert np.ptp(selector.transform(X), axis=0).any()
    for name, value in vars(selector).items():
        if name.endswith("_") and isinstance(value, np.ndarray | float):
            assert np.isfinite(value).all(), name


def test_hopeless_data_is_refused(selector):
    X, y = planted()
    with pytest.raises(InputError, match=r"target is 0\.1 in every row"):
        selector.fit(X, np.full(100, 0.1))
    with pytest.raises(InputError, match="Every spectrum is the same"):
        selector.fit(np.tile(X[0], (100, 1)), y)
    with pytest.raises(InputError, match="1 group"):
        selector.fit(X, y, np.zeros(100))


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (CARS(n_runs=1), "n_runs = 1; give a whole number of at least 2"),
        (IRF(width=2.5), "width = 2.5"),
        (MWPLS(20), "odd width"),
        (SiPLS(60, 10), "lower n_intervals"),
        (VCPA(n_survivors=40), "at most 20"),
        (SPA(10, 5), "max_bands = 5"),
    ],
)
def test_impossible_settings_are_refused(selector, message):
    with pytest.raises(InputError, match=message):
        selector.fit(*planted())


@pytest.mark.parametrize("bands", [range(100, 110), range(0, 600, 13), range(600)], ids=str)
def test_compiled_errors_and_coefficients_match_nipals(bands):
    X, y = smooth_spectra()
    search, bands = Search(X, y), np.array(bands)
    for count in (1, 4, 10):
        oracle = PLSRegression(count, scale=False)
        predicted = cross_val_predict(oracle, X[:, bands], y, cv=fold_pairs(search.folds))
        expected = np.sqrt(np.mean((predicted - y) ** 2))
        assert search.rmsecv(bands)[count - 1] == pytest.approx(expected, abs=1e-9)
    masks = training_masks(search.folds)
    for rows, ours in zip(masks, search.coefficients(bands, masks), strict=True):
        expected = oracle.fit(X[rows][:, bands], y[rows]).coef_
        assert_allclose(ours, expected, rtol=0, atol=1e-9 * np.abs(expected).max())


@pytest.mark.parametrize("case", list(degenerate_cases())[:7], ids=lambda case: case[0])
def test_the_compiled_kernel_equals_the_numpy_one_past_the_rank(case):
    _, X, y, _ = case
    search = Search(X, y)
    assert_allclose(search.rmsecv(search.every_band), rmsecv(X, y, search.folds, 10), atol=1e-9)


@pytest.mark.parametrize("classes", [False, True])
def test_the_short_cut_matches_the_exact_kernel(classes):
    X, y = smooth_spectra(101, 80)
    search = Search(X, np.digitize(y, [11, 12]) if classes else y)
    subsets = [np.random.default_rng(size).permutation(80)[:size] for size in (1, 2, 9, 30)]
    moments = Moments(search.X, search.Y, training_masks(search.folds), search.every_band)
    quick = moments.errors(10, (np.concatenate(subsets), np.array([0, 1, 3, 12, 42])))
    assert_allclose(quick, [search.error(bands) for bands in subsets], rtol=1e-9)


def test_the_short_cut_yields_on_smoothed_duplicate_and_dead_bands():
    X, y = smooth_spectra(400, 200)
    X[:, :100] = savgol_filter(X[:, :100], 41, 2)
    X[:, 150], X[:, 170] = X[:, 151], 0.1
    search = Search(X, y)
    windows = [np.arange(start, start + 8) for start in range(193)] * 5
    errors = search.errors(windows)
    quick = search._moments.errors(10, (np.concatenate(windows[:193]), np.arange(194) * 8))
    assert np.isnan(quick[[0, 148, 168]]).all()
    assert np.isfinite(quick[120])
    assert_allclose(errors[:193], [search.error(bands) for bands in windows[:193]], rtol=1e-8)


def test_classes_pool_the_error_of_each_against_the_rest():
    X, y = planted()
    codes = np.digitize(y, [-2, 2])
    search = Search(X, codes)
    each = [rmsecv(X, 1.0 * (codes == code), search.folds, 10) for code in range(3)]
    assert_allclose(search.rmsecv(search.every_band), np.sqrt(np.mean(np.square(each), axis=0)))


def test_a_second_process_loads_the_kernel_from_the_cache():
    CARS(2).fit(*planted())
    code = (
        "from spectraline_models.select.cars import CARS;"
        "from spectraline_models.select.compiled import fit_lanes;"
        "CARS(2).fit([[1, 2], [2, 1], [4, 4], [0, 3]], [1.0, 2, 3, 4]);"
        "assert fit_lanes.stats.cache_hits and not fit_lanes.stats.cache_misses"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_cars_finds_the_two_water_bands_of_corn(shared):
    with (shared / "data" / "corn_m5.csv").open() as stream:
        header, *rows = csv.reader(stream)
    table = np.array(rows)
    X, axis = table[:, -700:].astype(float), np.array(header[-700:], dtype=float)
    y = table[:, header.index("moisture")].astype(float)
    cal = table[:, header.index("split")] == "cal"
    model = make_pipeline(CARS(), PLSRegressor()).fit(X[cal], y[cal])
    assert {1908, 2108} <= set(axis[model[0].bands_])
    assert np.sqrt(np.mean((model.predict(X[~cal]) - y[~cal]) ** 2)) < 0.001
