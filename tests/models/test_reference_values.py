import numpy as np
import pytest
from numpy.testing import assert_allclose

from spectraline_models.validate.reference_values import resolve_target
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Spectra

READINGS = {
    "Mass (g)": [60, 60],
    "h1": [6, 7],
    "h2": [7, np.nan],
    "h3": [8, 7],
    "low": [7, 0.05],
    "wet": [13, 14],
    "dry": [10.6, 11],
    "dish": [10, 10],
    "cfu": [1000, 1],
    "none": [5, 0],
    "log10(old)": [1, 2],
}
COLUMNS = {name: np.array(values, dtype=float) for name, values in READINGS.items()}
COLUMNS["note"] = np.array(["<10", "20"], dtype=object)
SPECTRA = Spectra(np.arange(2.0), np.eye(2), ["e1", "e2"], columns=COLUMNS, source="lab.csv")


@pytest.mark.parametrize(
    ("text", "name", "values"),
    [
        ("haugh(Mass (g),h1,h2,h3)", "haugh", [83.67, np.nan]),
        (" Haugh( mass (g), H1, h3 ) ", "haugh", [83.67, 83.67]),
        ("moisture(wet,dry,dish)", "moisture", [80, 75]),
        ("log10(cfu)", "log10_cfu", [3, 0]),
        ("mass (g)", "Mass (g)", [60, 60]),
        ("log10(old)", "log10(old)", [1, 2]),
    ],
)
def test_a_target_is_a_column_or_a_formula(text, name, values):
    found, column = resolve_target(text, SPECTRA)
    assert found == name
    assert_allclose(column, values, atol=0.005)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("haugh(Mass (g),low)", "lab.csv, sample e2: .*too low for the mass"),
        ("haugh(h1,Mass (g))", "sample e1: .*mass first"),
        ("moisture(dry,wet,dish)", "sample e1: .*from wet to dry"),
        ("log10(none)", "sample e2: .*positive"),
        ("log10(note)", "note"),
        ("log10(cfus)", "no column 'cfus'"),
        ("moisture(wet,dry)", r"moisture\(wet,dry,dish\)"),
        ("log(cfu)", r"formulas are: .*log10\(cfu\)"),
    ],
)
def test_a_bad_formula_or_reading_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        resolve_target(text, SPECTRA)
