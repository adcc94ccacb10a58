"""From measured values to statuses and grades, on models whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from spectraline_models.runtime.adapter import NeedsReferences
from spectraline_models.runtime.folding import affine, fold
from spectraline_models.runtime.grades import Grades
from spectraline_models.runtime.model import Model
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.steps import chain
from spectraline_schemas.errors import InputError
from spectraline_schemas.manifest import ClassTarget
from spectraline_schemas.spectra import Spectra
from tests.support.eggs import AXIS, mean_model


def level(*values):
    return np.repeat(np.array(values, dtype=float)[:, None], len(AXIS), axis=1)


def haugh(model, spectra):
    return model.predict(spectra).targets["haugh"].value


def test_grades_intervals_and_borderline_items():
    predictions = mean_model().predict(level(80, 72, 71.875, 71.5, 60.125, 59))
    assert predictions.grade == ["AA", "AA", "A", "A", "A", "B"]
    assert predictions.borderline.tolist() == [False, True, True, False, True, False]
    assert [column[0] for column in predictions.targets["haugh"]] == [80, 79.75, 80.25]


@pytest.mark.parametrize("gap", [np.nan, np.inf, -np.inf, 1e300])
def test_a_bad_band_spoils_only_its_own_row(gap):
    X = level(80, 80, 50)
    X[1, 7] = gap
    predictions = mean_model().predict(X)
    assert predictions.status == ["ok", "invalid", "ok"]
    assert predictions.grade == ["AA", None, "B"]
    assert_allclose(predictions.targets["haugh"].value, [80, np.nan, 50])


@pytest.mark.parametrize("n_rows", [0, 1, 1300])
def test_any_number_of_rows(n_rows):
    assert_allclose(haugh(mean_model(), level(*range(n_rows))), np.arange(n_rows))


def test_a_class_is_its_own_grade_and_has_a_confidence():
    steps = chain({"classifier": [affine(np.eye(2), np.zeros(2))]}, "y")
    target = ClassTarget(name="meat", output="y", classes=["pork", "beef"], sharpness=1)
    predictions = Model.from_steps(AXIS[:2], steps, [target]).predict(np.log([[19, 1], [1, 3]]))
    assert predictions.grade == ["pork", "beef"]
    assert_allclose(predictions.columns()["meat_confidence"], [0.95, 0.75], rtol=1e-6)
    assert predictions.borderline.tolist() == [False, True]


def test_another_grid_is_resampled():
    axis = np.linspace(480, 1020, 301)
    values = np.sin(axis / 40) + 2
    expected = np.interp(AXIS, axis, values).mean()
    spectra = Spectra(axis, values[None], ["a"])
    assert_allclose(haugh(mean_model(), spectra), [expected], rtol=1e-6)
    wavenumbers = Spectra(1e7 / axis[::-1], values[None, ::-1], ["a"], unit="cm-1")
    assert_allclose(haugh(mean_model(), wavenumbers), [expected], rtol=1e-6)


def test_a_hole_is_refused_but_not_a_coarser_grid_or_a_few_missing_bands():
    def predict(kept):
        return haugh(mean_model(), Spectra(AXIS[kept], level(70)[:, kept], ["a"]))

    coarse, two_detectors = np.r_[0:64:7], np.r_[0:21, 21:64:7]
    for kept in (coarse, two_detectors, np.r_[0:20, 23:64]):
        assert_allclose(predict(kept), [70], rtol=1e-6)
    for kept in (np.r_[0:20, 24:64], np.r_[0, 30:64], np.r_[0:20, 30, 40:64]):
        with pytest.raises(InputError, match="no bands between"):
            predict(kept)


def test_a_coarser_grid_may_have_the_models_own_hole():
    fine, coarse = (
        axis[(axis < 1350) | (axis > 1450)]
        for axis in (np.arange(1000.0, 1701), np.arange(1000.0, 1701, 10))
    )
    spectra = Spectra(coarse, np.full((1, len(coarse)), 70.0), ["a"])
    assert_allclose(haugh(mean_model(axis=fine), spectra), [70], rtol=1e-6)


def test_a_grid_that_falls_short_is_refused():
    with pytest.raises(InputError, match="cover 510 to 1010 nm but the model needs 500 to 1000"):
        mean_model().predict(Spectra(AXIS + 10, level(1), ["a"]))


@pytest.mark.parametrize(
    ("given", "value", "wanted", "expected"),
    [
        ("reflectance", 0.01, "absorbance", 2),
        ("absorbance", 1, "reflectance_percent", 10),
        ("reflectance_percent", 50, "kubelka_munk", 0.25),
        ("kubelka_munk", 0.25, "reflectance", 0.5),
        (None, 7, "absorbance", 7),
    ],
)
def test_quantities_are_converted(given, value, wanted, expected):
    spectra = Spectra(AXIS, level(value), ["a"], quantity=given)
    assert_allclose(haugh(mean_model(quantity=wanted), spectra), [expected], rtol=1e-6)


def test_quantities_that_cannot_be_converted_are_refused():
    model, spectra = mean_model(quantity="reflectance"), Spectra(AXIS, level(1), ["a"])
    with pytest.raises(InputError, match="cannot be turned into"):
        model.predict(replace(spectra, quantity="transmittance"))
    with pytest.raises(NeedsReferences):
        model.predict(replace(spectra, quantity="counts"))


def test_counts_pass_through_the_references_and_a_dead_band_is_bridged():
    dark, white = level(100, 1100)
    white[9] = dark[9]
    adapt = mean_model(quantity="absorbance").adapter(AXIS, "nm", "counts", dark, white)
    assert_allclose(adapt(level(200)), level(1), rtol=1e-6)
    with pytest.raises(InputError, match="check the lamp"):
        mean_model().adapter(AXIS, "nm", "counts", white, dark)


def test_linear_steps_fold_into_one():
    random = np.random.default_rng(0)
    X, (factor, offset), B = (random.normal(size=shape) for shape in [(5, 20), (2, 20), (3, 1)])
    operations = [
        Operation("scale", {"factor": factor, "offset": offset}),
        Operation("take", {"indices": np.array([2, 7, 7])}),
        affine(B, np.ones(1)),
    ]
    (folded,) = fold(operations, 20)
    assert_allclose(folded.build()(X), (X * factor + offset)[:, [2, 7, 7]] @ B + 1)


TARGETS = {"fat": None, "water": None, "meat": ["beef", "pork"]}


def test_rules_over_several_targets_take_the_first_match():
    grades = Grades("lean pork: meat=pork and fat<10, dry: water ≤ 60; other", TARGETS)
    values = {"meat": ["pork", "pork", "beef"], "fat": [9, 10, 9], "water": [50, 60, 61]}
    found = grades.of({name: np.array(column) for name, column in values.items()})
    assert found.tolist() == ["lean pork", "dry", "other"]


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ("A>=60,AA>=72,B", "no item can ever be 'AA'"),
        ("A>=60,5,B", "write decimals with a point"),
        ("A>=60,B<50", "get no grade"),
        ("A: salt>1, B", "'salt' is not a target"),
        ("A: meat=lamb, B", "one of: beef, pork"),
        ("A>=nan,B", "plain number"),
        ("", "no rule has a limit"),
        ("A>1," * 2000, "at most 4,096"),
    ],
    ids=lambda text: text[:20],
)
def test_rules_that_cannot_be_meant_are_refused(rules, reason):
    with pytest.raises(InputError, match=reason):
        Grades(rules, TARGETS)
