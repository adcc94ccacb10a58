import numpy as np
import pytest
from chemotools.scatter import (
    ExtendedMultiplicativeScatterCorrection,
    MultiplicativeScatterCorrection,
)
from numpy.testing import assert_allclose
from scipy.signal import detrend, savgol_filter
from scipy.stats import zscore

from spectraline_models.pretreat.absorbance import Absorbance
from spectraline_models.pretreat.boxcar import Boxcar
from spectraline_models.pretreat.dark_white import DarkWhite
from spectraline_models.pretreat.detrend import Detrend
from spectraline_models.pretreat.emsc import EMSC
from spectraline_models.pretreat.mean_centre import MeanCentre
from spectraline_models.pretreat.min_max import MinMax
from spectraline_models.pretreat.msc import MSC
from spectraline_models.pretreat.resample import Resample
from spectraline_models.pretreat.savitzky_golay import SavitzkyGolay
from spectraline_models.pretreat.snv import SNV
from spectraline_schemas.errors import InputError
from tests.support.planted import smooth_spectra

X, _ = smooth_spectra(12, 80)


def test_dark_and_white_give_reflectance_and_flag_dead_bands():
    correction = DarkWhite(dark=[10, 10, 10], white=[110, 10, 5])
    assert_allclose(correction.fit_transform([[60, 60, 60]]), [[0.5, 0, 0]])
    assert correction.dead_.tolist() == [False, True, True]


def test_absorbance_reports_clipping():
    assert_allclose(Absorbance().fit_transform([[0.01]]), [[2]])
    with pytest.warns(UserWarning, match="were clipped"):
        assert_allclose(Absorbance().fit_transform([[0, -1, 1]]), [[6, 6, 0]])


@pytest.mark.parametrize(
    ("derivative", "weights", "divisor"),
    [(0, [-3, 12, 17, 12, -3], 35), (1, [-2, -1, 0, 1, 2], 10), (2, [2, -1, -2, -1, 2], 7)],
)
def test_savitzky_golay_has_the_published_weights(derivative, weights, divisor):
    responses = SavitzkyGolay(5, 2, derivative).fit_transform(np.eye(5))
    assert_allclose(responses[:, 2], np.divide(weights, divisor), atol=1e-14)


@pytest.mark.parametrize("settings", [(11, 2, 0), (15, 2, 1), (7, 3, 2), (79, 4, 1), (1, 0, 0)])
def test_savitzky_golay_agrees_with_scipy_to_the_ends(settings):
    ours = SavitzkyGolay(*settings, axis=900 + 2.5 * np.arange(80)).fit_transform(X)
    assert_allclose(ours, savgol_filter(X, *settings, delta=2.5), atol=1e-9)


def test_savitzky_golay_differentiates_exactly_on_an_uneven_axis():
    axis = np.sort(1e7 / np.linspace(4000, 9000, 60))
    slopes = SavitzkyGolay(9, 2, 1, axis).fit_transform([axis**2, 3 * axis])
    assert_allclose(slopes, [2 * axis, np.full(60, 3)], rtol=1e-9)


def test_snv():
    assert_allclose(SNV().fit_transform([[1, 2, 3]]), [[-1, 0, 1]])
    assert_allclose(SNV().fit_transform(X), zscore(X, axis=1, ddof=1), atol=1e-12)


@pytest.mark.parametrize("method", [SNV(), MSC(), EMSC()])
@pytest.mark.parametrize("level", [0, 0.1, 65535])
def test_a_flat_spectrum_becomes_zeros_and_is_flagged(method, level):
    method.fit(X)
    flat = np.full(80, level)
    assert not method.transform([flat]).any()
    assert method.flagged([X[0], flat]).tolist() == [False, True]


def test_scatter_corrections_restore_the_training_mean():
    mean, t = X.mean(axis=0), np.linspace(-1, 1, 80)
    assert_allclose(MSC().fit(X).transform([2 * mean + 3]), [mean])
    assert_allclose(EMSC().fit(X).transform([2 * mean + 3 - t + t**2]), [mean])


@pytest.mark.parametrize(
    ("ours", "oracle"),
    [
        (MSC(), MultiplicativeScatterCorrection()),
        (EMSC(2), ExtendedMultiplicativeScatterCorrection(order=2)),
    ],
)
def test_scatter_corrections_agree_with_chemotools(ours, oracle):
    assert_allclose(ours.fit(X[:8]).transform(X[8:]), oracle.fit(X[:8]).transform(X[8:]), atol=1e-9)


def test_detrend_removes_a_polynomial_in_the_axis():
    assert_allclose(Detrend(1).fit_transform(X), detrend(X), atol=1e-12)
    axis = np.geomspace(400, 2500, 80)
    residual = X[0] - np.polynomial.Polynomial.fit(axis, X[0], 2)(axis)
    assert_allclose(Detrend(2, axis).fit_transform(X)[0], residual, atol=1e-12)


def test_column_scalings_come_from_the_training_rows():
    training = [[2, 5], [4, 5], [6, 5]]
    assert_allclose(MeanCentre().fit(training).transform([[4, 5], [8, 6]]), [[0, 0], [4, 1]])
    scaled = MinMax().fit(training).transform([*training, [8, 9]])
    assert_allclose(scaled, [[-1, 0], [0, 0], [1, 0], [2, 0]])


def test_boxcar_is_truncated_at_the_ends():
    assert_allclose(Boxcar(3).fit_transform([[0, 3, 6, 9]]), [[1.5, 3, 6, 7.5]])
    assert_allclose(Boxcar(5).fit_transform([[0, 3, 6, 9]]), [[3, 4.5, 4.5, 6]])
    means = [X[:, max(band - 3, 0) : band + 4].mean(axis=1) for band in range(80)]
    assert_allclose(Boxcar(7).fit_transform(X), np.transpose(means))


def test_straight_lines_survive_resampling():
    axis = np.array([500, 500.7, 502.1, 504])
    resample = Resample(step=1, axis=axis)
    assert_allclose(resample.fit_transform([2 * axis + 1]), [2 * np.arange(500, 505) + 1])
    assert resample.axis_.tolist() == [500, 501, 502, 503, 504]


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (SavitzkyGolay(10), "odd window"),
        (SavitzkyGolay(5, 1, 2), "derivative ≤ order"),
        (SavitzkyGolay(81), "does not fit 80 bands"),
        (Boxcar(4), "odd"),
        (Detrend(-1), "order"),
        (Resample(onto=[-1, 5]), "cover only 0 to 79"),
        (Resample(step=0), "larger"),
        (Resample(axis=np.zeros(80)), "ascending"),
        (DarkWhite(5, 1), "swapped"),
        (DarkWhite([0, 0]), "80 bands"),
    ],
)
def test_impossible_settings_are_refused(method, cause):
    with pytest.raises(InputError, match=cause):
        method.fit(X)
