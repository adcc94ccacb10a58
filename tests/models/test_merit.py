from dataclasses import asdict
from math import isnan

import pytest
from sklearn.metrics import confusion_matrix

from spectraline_models.validate.merit import class_merit, regression_merit
from spectraline_schemas.errors import InputError


def test_figures_for_numbers():
    figures = asdict(regression_merit([1, 2, 3, 4], [1.5, 2, 3.5, 5]))
    errors = {"n": 4, "rmse": 0.6124, "bias": 0.5, "sep": 0.4082}
    ratios = {"r": 0.9798, "r2": 0.7, "slope": 0.8, "rpd": 2.1082}
    assert figures == pytest.approx(errors | ratios, abs=5e-5)


def test_undefined_ratios_are_nan():
    constant = regression_merit([0.1] * 3, [0.1] * 3)
    assert constant.rmse == 0
    assert all(map(isnan, [constant.r, constant.r2, constant.slope, constant.rpd]))
    assert isnan(regression_merit([1], [2]).sep)


def test_figures_for_classes():
    truth, predicted, classes = list("aaabbc"), list("aabbbb"), list("cbad")
    merit = class_merit(truth, predicted, classes)
    assert merit.accuracy == pytest.approx(4 / 6)
    assert merit.recall == pytest.approx([0, 1, 2 / 3, float("nan")], nan_ok=True)
    assert merit.confusion == confusion_matrix(truth, predicted, labels=classes).tolist()


def test_unpaired_values_are_refused():
    with pytest.raises(InputError, match="1 predictions against 2"):
        regression_merit([1, 2], [1])
