"""Validating, adjusting and transferring a model."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from spectraline_data.formats import read
from spectraline_models.training.options import Options
from spectraline_models.training.pipeline import train
from spectraline_models.upkeep.adjustment import adjust
from spectraline_models.upkeep.checks import check_set
from spectraline_models.upkeep.standardisation import direct, piecewise
from spectraline_models.upkeep.transfer import transfer
from spectraline_models.upkeep.validation import validate
from spectraline_models.validate.merit import rmse
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Spectra
from tests.support.calibrations import halves, meats, on_another_instrument
from tests.support.eggs import AXIS, mean_model
from tests.support.spoilt import FAULTS

CALIBRATION, NEW = halves(meats(400), 100)


@pytest.fixture(scope="module")
def model():
    return train(CALIBRATION, ["fat", "kind"], "pls").model


def eggs(predicted, measured, ids=None):
    """Lab values beside spectra for which `mean_model` predicts as given."""
    values = np.outer(predicted, np.ones(len(AXIS)))
    ids = [f"egg{n}" for n in (range(len(values)) if ids is None else ids)]
    spectra = Spectra(AXIS, values, ids, columns={"haugh": np.array(measured, dtype=float)})
    return check_set(mean_model(), spectra)


def findings(checked, index=0):
    return {finding.name: finding for finding in validate(checked)[0][index].findings}


def error(model, spectra):
    return rmse(spectra.column("fat"), model.predict(spectra).targets["fat"].value)


def test_bias_and_slope_have_the_limits_of_t_tests():
    predicted = np.arange(50.0, 80)
    measured = 0.8 * predicted + 13 + np.random.default_rng(0).normal(0, 1, 30)
    found = findings(eggs(predicted, measured))
    low, high = stats.ttest_rel(predicted, measured).confidence_interval()
    assert found["bias"].value == pytest.approx((high + low) / 2)
    assert found["bias"].high == pytest.approx((high - low) / 2, rel=1e-3)
    line = stats.linregress(predicted, measured)
    assert found["slope"].value == pytest.approx(line.slope)
    assert found["slope"].high - 1 == pytest.approx(stats.t.ppf(0.975, 28) * line.stderr, rel=1e-3)
    assert (found["bias"].significant, found["slope"].significant) == (False, True)


def test_replicates_do_not_narrow_the_limits():
    predicted = np.arange(50.0, 70)
    measured = predicted + np.random.default_rng(0).normal(0, 1, 20)
    rows = np.repeat(np.arange(20), 4)
    once, repeated = eggs(predicted, measured), eggs(predicted[rows], measured[rows], rows)
    assert findings(repeated)["bias"].high == pytest.approx(findings(once)["bias"].high)


def test_a_model_that_has_worsened_is_found_out(model):
    spectra, random = halves(NEW, 40)[0], np.random.default_rng(0)
    sound = check_set(model, spectra)
    assert not any(f.significant for index in (0, 1) for f in findings(sound, index).values())
    columns = {
        "fat": spectra.column("fat") + random.normal(0, 0.3, 40),
        "kind": random.permutation(spectra.column("kind")),
    }
    worse = check_set(model, replace(spectra, columns=columns))
    assert findings(worse)["sep"].significant
    assert findings(worse, 1)["accuracy"].significant


def test_adjusting_recovers_a_line_and_grades_by_it():
    parent, predicted = mean_model(), np.arange(50.0, 90, 4)
    child, lines = adjust(parent, eggs(predicted, 0.8 * predicted + 5))
    assert lines["haugh"] == pytest.approx((5, 0.8))
    assert child.manifest.parent == parent.digest
    predictions = child.predict(np.full(len(AXIS), 75.0))
    assert (predictions.targets["haugh"].value, predictions.grade) == (pytest.approx([65]), ["A"])


def test_a_few_noisy_samples_move_only_the_bias():
    _, lines = adjust(mean_model(), eggs([70, 71, 72, 73], [72.4, 72.7, 74.2, 74.7]))
    assert lines["haugh"] == pytest.approx((2, 1))


def test_a_misplaced_point_is_left_out():
    child, lines = adjust(mean_model(), eggs([60, 65, 70, 75, 80], [62, 67, 720, 77, 82]))
    assert lines["haugh"] == pytest.approx((2, 1))
    assert child.manifest.warnings[0].endswith("far from the others': egg2.")


def test_a_slope_needs_three_samples():
    with pytest.raises(InputError, match="at least 3 samples"):
        adjust(mean_model(), eggs([60, 70], [61, 73]), slope=True)


def assert_guarded(model, spectra):
    """Sound spectra pass and spoilt ones do not, and the intervals hold."""
    predictions = model.predict(spectra)
    fat, measured = predictions.targets["fat"], spectra.column("fat")
    assert predictions.status.count("ok") >= 0.97 * len(spectra)
    assert np.mean((fat.low <= measured) & (measured <= fat.high)) >= 0.85
    for name, spoil in FAULTS.items():
        status = model.predict(spoil(spectra.values, np.random.default_rng(0))).status
        assert status.count("ok") <= 0.01 * len(spectra), name


def test_adjusting_follows_an_instrument_that_has_moved(model):
    ripple = 0.2 * np.sin(np.arange(60))
    few, later = halves(replace(NEW, values=NEW.values + ripple), 12)
    assert "ok" not in model.predict(later).status
    child, _ = adjust(model, check_set(model, few))
    assert error(child, later) < 1.2 * error(model, NEW)
    assert_guarded(child, later)


@pytest.mark.parametrize("method", [direct, piecewise])
def test_standardisation_undoes_a_gain_and_an_offset(method):
    primary = np.random.default_rng(0).normal(size=(40, 20))
    found = 2 * primary[30:] + 0.1
    for operation in method(primary[:30], 2 * primary[:30] + 0.1, 1e-14):
        found = operation.build()(found)
    assert_allclose(found, primary[30:], atol=1e-8)


@pytest.mark.parametrize(("method", "n_standards"), [("pds", 15), ("ds", 30)])
def test_a_transferred_model_works_on_the_second_instrument(model, method, n_standards):
    standards = on_another_instrument(CALIBRATION).take(np.arange(100)[::-1])
    child = transfer(model, CALIBRATION, standards, method, n_standards)
    later = on_another_instrument(NEW)
    assert error(child, later) < 1.5 * error(model, NEW) < error(model, later) / 2
    assert np.mean(child.predict(later).targets["kind"].label == NEW.column("kind")) > 0.85
    assert child.manifest.parent == model.digest
    assert_guarded(child, later)


def test_standards_that_are_swapped_or_unpaired_are_refused(model):
    second = on_another_instrument(CALIBRATION)
    with pytest.raises(InputError, match="Name first the file"):
        transfer(model, second, CALIBRATION)
    with pytest.raises(InputError, match="0 sample ids in common"):
        transfer(model, NEW, second)


def test_corn_moves_between_instruments_with_15_standards(shared):
    targets, options = ["moisture", "oil", "protein", "starch"], Options(split="split", folds=2)
    m5, mp5 = (read(shared / f"data/corn_{name}.csv") for name in ("m5", "mp5"))
    parent, native = (train(each, targets, "pls", options).model for each in (m5, mp5))
    cal = m5.column("split") == "cal"
    child, test = transfer(parent, m5.take(cal), mp5.take(cal), n_standards=15), mp5.take(~cal)
    for target in native.manifest.targets:
        moved = rmse(test.column(target.name), child.predict(test).targets[target.name].value)
        assert moved < 1.5 * target.figures["rmse"]


def test_columns_and_classes_are_found_however_they_are_spelt():
    fat, kind = CALIBRATION.columns.values()
    spectra = replace(CALIBRATION, columns={"Total fat": fat, "kind": kind})
    model = train(spectra, ["total_fat", "kind"], "pls", Options(folds=2)).model
    assert model.manifest.targets[0].name == "Total fat"
    shouted = np.array(["VEAL", *map(str.upper, NEW.column("kind")[1:])], object)
    later = replace(NEW, columns={"total_fat": NEW.column("fat"), "KIND": shouted})
    (numbers, classes), warnings = validate(check_set(model, later))
    assert numbers.figures["rmse"] < 0.07
    assert classes.figures["accuracy"] > 0.85
    assert any("no class 'VEAL'" in text for text in warnings)


def test_validation_leaves_out_what_the_model_was_trained_on():
    model = train(CALIBRATION, ["fat"], "pls", Options(range="910-1000", folds=2)).model
    child = adjust(model, check_set(model, NEW))[0]
    checked = check_set(child, meats(400))
    assert checked.spectra.ids == NEW.ids
    assert checked.warnings == ["Spectra that the model was trained on are left out: 100."]
    with pytest.raises(InputError, match="would flatter it"):
        check_set(child, CALIBRATION)


def test_lab_values_that_no_line_can_reach_are_pointed_out(model):
    shuffled = replace(NEW, columns={"fat": NEW.column("fat")[::-1]})
    assert "Even corrected" in adjust(model, check_set(model, shuffled))[0].manifest.warnings[-1]


def test_text_in_a_row_that_is_left_out_does_not_spoil_the_numbers(model):
    fat = NEW.column("fat")
    typed = np.array(["<0.5", *map(repr, fat[1:].tolist())], object)
    split = np.array(["cal", *["test"] * (len(fat) - 1)], object)
    spectra = replace(NEW, columns={"fat": typed, "split": split})
    assert_allclose(check_set(model, spectra, split="split").checks[0].measured, fat[1:])
