"""Each study's tables, and their figures against scikit-learn on the same rows."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import savgol_filter
from scipy.stats import pearsonr, zscore
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import recall_score, root_mean_squared_error
from sklearn.model_selection import cross_val_predict

from spectraline_models.compare.cells import cell_text
from spectraline_models.compare.comparison import compare
from spectraline_models.recipes.schema import ComparisonPlan, load_recipe
from spectraline_models.validate.folds import SortedFolds
from spectraline_schemas.errors import InputError
from tests.support.studies import GRADES, compared, samples, shortened

TABLES = {
    "egg": {"Sample counts": 3, "Learners": 2, "Pretreatments": 5, "Selectors": 3},
    "steak": {"Pretreatments": 7, "Selectors": 6, "Stability": 2},
    "cherry": {"Modes": 3, "Intervals": 4, "Entropies": 2, "Models": 4},
    "sausage": {"Tuners": 3, "Tree counts": 3},
    "pork": {"Sample counts": 3, "Tuners": 5, "Accuracy per class": 10},
}
HELD_OUT = {"egg": 15, "steak": 20, "cherry": 18, "sausage": 0, "pork": 20}


def table_of(comparison, title):
    return next(table for table in comparison.tables if table.title == title)


def columns(comparison):
    return [table.columns for table in comparison.tables]


@pytest.mark.parametrize("name", TABLES)
def test_a_study_gets_all_its_tables_on_its_own_kind_of_split(name):
    comparison = compared(name)
    assert {t.title: len(t.rows) for t in comparison.tables} == TABLES[name] | {"Summary": 2}
    assert not any(table.notes for table in comparison.tables)
    assert len(comparison.problem.test) == HELD_OUT[name]


@pytest.mark.parametrize(
    ("method", "treat"),
    [
        ("None", lambda X: X),
        ("SNV", lambda X: zscore(X, axis=1, ddof=1)),
        ("First derivative", lambda X: savgol_filter(X, 11, 2, 1)),
    ],
)
def test_a_row_has_the_figures_of_scikit_learns_pls(method, treat):
    comparison = compared("steak")
    [row] = (r for r in table_of(comparison, "Pretreatments").rows if r["Method"] == method)
    problem, y = comparison.problem, samples().columns["level"]
    X, cal, test = treat(problem.spectra.values.astype(float)), problem.calibration, problem.test
    pls = PLSRegression(row["Components"], scale=False).fit(X[cal], y[cal])
    folded = cross_val_predict(pls, X[cal], y[cal], cv=SortedFolds())
    expected = {
        "RMSEC": root_mean_squared_error(y[cal], pls.predict(X[cal])),
        "RMSECV": root_mean_squared_error(y[cal], folded),
        "RMSEP": root_mean_squared_error(y[test], pls.predict(X[test])),
        "Rp": pearsonr(y[test], pls.predict(X[test])).statistic,
        "R²p": pls.score(X[test], y[test]),
    }
    assert {key: row[key] for key in expected} == pytest.approx(expected, rel=1e-4)


def test_accuracy_per_class_is_the_recall_of_the_fitted_machine():
    table = table_of(compared("pork"), "Accuracy per class")
    outcome, row = table.outcomes["Salp swarm"], table.rows[-1]
    test, machine = outcome.problem.test, outcome.assessment.fit.links[-1].estimator
    level = samples().columns["level"][test]
    truth = np.select([level >= 12, level >= 11], ["AA", "A"], "B")
    predicted = machine.predict(outcome.features(test))
    recalls = recall_score(truth, predicted, labels=["AA", "A", "B"], average=None)
    assert [row["AA %"], row["A %"], row["B %"]] == pytest.approx(100 * recalls)


def test_the_test_rows_steer_no_choice():
    honest, spectra = compared("steak"), samples()
    spectra.columns["level"][honest.problem.test] *= -1
    spectra.values[honest.problem.test] **= 2
    spoilt = compare(spectra, ["level"], [shortened("steak")])
    for before, after in zip(columns(honest)[:-1], columns(spoilt), strict=False):
        assert all(before[key] == after[key] for key in ("Bands", "Components", "RMSECV"))
        assert before["RMSEP"] != after["RMSEP"]


def test_one_worker_makes_the_same_tables_and_reports_each_fit():
    heard = []
    alone = compare(
        samples(),
        ["level"],
        [shortened("egg")],
        lambda *n: heard.append(n),
        grades=GRADES,
        n_jobs=1,
    )
    assert columns(alone) == columns(compared("egg"))
    assert heard == [(done, 9) for done in range(10)]


def test_a_recipe_or_row_that_cannot_run_is_left_out_with_its_reason():
    comparison = compare(samples(), ["level"], [shortened("egg"), "pork"])
    assert any("pork cannot be used: svc predicts classes" in text for text in comparison.warnings)
    assert table_of(comparison, "Learners").notes[0].startswith("KNN is left out")
    assert table_of(comparison, "Summary").columns["Recipe"] == ["egg", "pls"]
    with pytest.raises(InputError, match="give --grades"):
        compare(samples(), ["level"], ["pork"])


def test_a_study_keeps_its_range_only_on_an_instrument_of_its_kind():
    wide = replace(samples(), axis=400 + 7.0 * np.arange(100))
    comparison = compare(wide, ["level"], [shortened("egg")])
    assert table_of(comparison, "Selectors").rows[0]["Bands"] == len(range(505, 1001, 7))
    assert any("made for 501 to 1000 nm" in text for text in compared("egg").warnings)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", TABLES)
def test_a_study_adapts_to_a_sensor_of_twelve_bands(name):
    grades = GRADES if name == "pork" else None
    comparison = compare(samples(24, 12), ["level"], [shortened(name)], grades=grades)
    assert table_of(comparison, "Summary").columns["Recipe"] == [name, "pls"]


def test_cherry_widens_its_intervals_to_what_an_entropy_needs():
    recipe = shortened("cherry").model_copy(update={"compare": ComparisonPlan()})
    [summary] = compare(samples(60, 48), ["level"], [recipe]).tables
    assert summary.columns["Bands"] == [2 * 4, 48]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('learner = "lasso"', "no learner 'lasso'; choose from"),
        ('learner = { method = "pls", comps = 3 }', "no setting 'comps'"),
        ('learner = { method = "pls", n_components = "many" }', "n_components of pls"),
        ('learner = "pls"\ntuner = "grid"', "takes no tuner"),
        ('learner = "pls"\nselectors = [{ method = "pca", repeats = 3 }]', "takes no repeats"),
        ('learner = "pls"\nrange = [900, 500]', "lowest, highest"),
        ('pretreatments = ["snv"]', "learner"),
    ],
)
def test_a_slip_in_a_recipe_is_named(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"(?s)mine.toml.*{cause}"):
        load_recipe(tmp_path / "mine.toml")


def test_cells_keep_three_digits():
    values = [0.000123456, 1.5, 99.96, 1234.5, None]
    assert [cell_text("RMSEP", v) for v in values] == ["0.000123", "1.50", "100", "1234", ""]
    assert cell_text("RMSEP", 63_083_923.0) == "6.31e+07"
    assert cell_text("R²", -1e-9) == "0.000"
