import numpy as np
import pytest
import sklearn.decomposition
import vmdpy
from numpy.testing import assert_allclose
from scipy.linalg import hankel, svdvals
from scipy.stats import entropy, pearsonr, zscore

from spectraline_models.features.correlation import correlations, significant_correlation
from spectraline_models.features.pca import PCA
from spectraline_models.features.singular_entropy import SingularEntropy
from spectraline_models.features.vmd import VMD
from spectraline_schemas.errors import InputError
from tests.support.planted import smooth_spectra

t = np.arange(1, 1001) / 1000
TONES = np.cos(np.pi * np.outer([4, 48, 576], t)) / [[1], [4], [16]]
SIGNAL = TONES.sum(axis=0, keepdims=True)


def test_pca_of_points_on_a_line():
    pca = PCA(n_components=2).fit([[0, 0], [1, 1], [3, 3]])
    assert_allclose(pca.components_, [[2**-0.5, 2**-0.5]])
    assert_allclose(pca.explained_variance_ratio_, [1])


@pytest.mark.parametrize("shape", [(30, 80), (200, 20)])
@pytest.mark.parametrize("standardise", [False, True])
def test_pca_agrees_with_scikit_learn(shape, standardise):
    X, _ = smooth_spectra(*shape)
    given = zscore(X, ddof=1) if standardise else X
    pca, oracle = PCA(standardise=standardise), sklearn.decomposition.PCA(0.95, svd_solver="full")
    assert_allclose(pca.fit_transform(X), oracle.fit_transform(given), atol=1e-9)
    assert_allclose(pca.explained_variance_, oracle.explained_variance_)


def test_pca_stops_at_the_rank_of_data_far_from_zero():
    random = np.random.default_rng(0)
    X = 1e4 + random.normal(size=(8, 3)) @ random.normal(size=(3, 10))
    assert PCA(6).fit(X).n_components_ == 3


def test_vmd_finds_three_tones():
    modes, centres, converged = VMD(3, mode=0).fit(SIGNAL).decompose(SIGNAL)
    assert_allclose(centres, [[0.002, 0.024, 0.288]], atol=1e-4)
    assert_allclose(modes[0, :, 100:-100], TONES[:, 100:-100], atol=0.01)
    assert converged.all()


def test_vmd_keeps_the_last_band_of_an_odd_spectrum():
    mode = VMD(3, mode=0).fit_transform(SIGNAL[:, :999])
    assert mode.shape == (1, 999)
    assert_allclose(mode[0], TONES[0, :999], atol=0.02)


@pytest.mark.parametrize("tau", [0, 0.1])
def test_vmd_agrees_with_vmdpy_at_matched_sweeps(tau):
    X, _ = smooth_spectra(1, 128)
    modes, _, centres = vmdpy.VMD(X[0], 2000, tau, 4, 0, 1, 1e-7)
    ours = VMD(4, 0, tau=tau, tol=0, max_sweeps=len(centres) - 1).fit(X).decompose(X)
    order = np.argsort(centres[-1])
    assert_allclose(ours.centres[0], centres[-1, order], atol=1e-10)
    # vmdpy copies the highest frequency into the Nyquist bin, which adds an alternating term.
    difference = ours.modes[0] - modes[order]
    assert_allclose(difference[:, 1:] + difference[:, :-1], 0, atol=1e-8)
    assert_allclose(difference, 0, atol=1e-3)


def test_vmd_chooses_the_last_k_before_two_centres_meet():
    chosen = VMD(mode=0).fit(SIGNAL).n_modes_

    def closest(n_modes):
        centres = np.sort(vmdpy.VMD(SIGNAL[0], 2000, 0, n_modes, 0, 1, 1e-7)[2][-1])
        return min(np.diff(centres) / centres[1:])

    assert min(map(closest, range(2, chosen + 1))) >= 0.1 > closest(chosen + 1)


def test_vmd_keeps_the_mode_that_follows_the_target_on_any_number_of_workers():
    amounts = np.random.default_rng(0).uniform(0.5, 1.5, (40, 3))
    X = amounts @ TONES
    vmd = VMD(3).fit(X, amounts[:, 1])
    assert (vmd.mode_, vmd.n_unconverged_) == (1, 0)
    assert vmd.counts_[1] > 900 > 200 > vmd.counts_[0]
    assert np.array_equal(VMD(3, n_jobs=2).fit_transform(X, amounts[:, 1]), vmd.transform(X))
    assert VMD(3).fit(X, np.where(amounts[:, 2] > 1, "high", "low")).mode_ == 2
    assert VMD(3, 0, max_sweeps=2).fit(X).n_unconverged_ == 40


def test_correlations_and_their_threshold():
    assert significant_correlation(140) == pytest.approx(0.217, abs=5e-4)
    X, y = smooth_spectra(30, 10)
    assert_allclose(correlations(X, y), pearsonr(X, y[:, None]).statistic)
    assert correlations(np.full((30, 1), 0.1), y) == 0


@pytest.mark.parametrize(
    ("segment", "expected"),
    [(np.full(9, 3), 0), (np.zeros(9), 0), (np.cos(np.pi * np.arange(17) / 2), np.log(2))],
)
def test_singular_entropy_of_known_ranks(segment, expected):
    assert SingularEntropy(1).fit_transform([segment]).item() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("length", [4, 11, 12])
def test_singular_entropy_agrees_with_scipy(length):
    z = np.random.default_rng(0).normal(size=length)
    sigma = svdvals(hankel(z[: length // 2], z[length // 2 - 1 :]))
    share = sigma[0] / sigma.sum()
    assert_allclose(SingularEntropy(1).fit_transform([z]), entropy(sigma))
    assert_allclose(SingularEntropy(1, n_terms=1).fit_transform([z]), -share * np.log(share))


def test_entropy_ranges_never_cross_a_gap():
    axis = np.r_[0:40, 100:120, 200:202]
    ranges = SingularEntropy(6, axis=axis).fit(np.ones((1, 62))).ranges_
    assert ranges.tolist() == [[start, start + 10] for start in range(0, 60, 10)]
    with pytest.raises(InputError, match="scattered"):
        SingularEntropy(axis=[0, 1, 2, 50, 51, 52]).fit(np.ones((1, 6)))
