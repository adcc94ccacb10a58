"""Training from a recipe: honest figures, warnings, and refusals."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import gmean

from spectraline_data.formats import read
from spectraline_models.recipes.schema import Recipe
from spectraline_models.training.options import Options
from spectraline_models.training.pipeline import train
from spectraline_schemas.errors import InputError
from tests.support.calibrations import meats, table

MEATS = meats()
X, FAT = MEATS.values, MEATS.column("fat")
SPLIT = np.where(np.arange(80) < 60, "cal", "test")


def trained(spectra, target="fat", recipe="pls", **options):
    return train(spectra, [target], recipe, Options(effort="low", **options))


def figures(training):
    return training.model.manifest.targets[0].figures


def warning(training, words):
    (found,) = (text for text in training.warnings if words in text)
    return found


def test_sound_data_gets_no_warning():
    training = train(MEATS, ["fat", "kind"], "pls")
    assert training.warnings == []
    assert figures(training)["rmse"] == pytest.approx(0.05, abs=0.015)  # The lab error.
    assert figures(training)["scored_on"] == "nested cross-validation"


@pytest.mark.parametrize("recipe", ["pls", "auto"])
def test_test_rows_are_scored_and_steer_nothing(recipe):
    spectra = table(X, fat=FAT, split=SPLIT)
    first = trained(spectra, recipe=recipe, split="split")
    errors = (first.model.predict(X).targets["fat"].value - FAT)[60:]
    assert figures(first)["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))

    alone = trained(spectra.take(SPLIT == "cal"), recipe=recipe)
    one, other = first.model.predict(X), alone.model.predict(X)
    assert_array_equal(one.targets["fat"], other.targets["fat"])
    assert_array_equal([one.t2, one.q], [other.t2, other.q])


@pytest.mark.parametrize("recipe", ["pls", "auto"])
def test_shuffled_lab_values_are_not_learnt(recipe):
    """Noise in many bands, from which a search can fit anything."""
    random = np.random.default_rng(0)
    training = trained(
        table(random.normal(size=(80, 200)) + 9 * np.arange(200), fat=FAT), recipe=recipe
    )
    assert figures(training)["r2"] < 0.05
    assert warning(training, "no better than always answering the mean")


def test_shuffled_labels_are_not_learnt():
    labels = np.random.default_rng(0).permutation(MEATS.column("kind"))
    assert warning(trained(table(X, kind=labels), "kind"), "commonest class")


def replicated():
    """Forty samples with three spectra each, and lab values that have nothing to do with them."""
    random = np.random.default_rng(0)
    samples = np.repeat(np.arange(40), 3)
    values = X[samples] + random.normal(0, 1e-3, (120, 60))
    return values, random.normal(size=40)[samples], samples


@pytest.mark.parametrize("group", ["sample", None])
def test_replicates_stay_together_whether_or_not_they_are_named(group):
    values, fat, samples = replicated()
    training = trained(table(values, fat=fat, sample=samples), group=group)
    assert figures(training)["r2"] < 0.05
    assert any("look like replicates" in text for text in training.warnings) == (group is None)


def test_a_column_that_looks_like_a_group_is_pointed_out():
    values, fat, samples = replicated()
    fat += np.random.default_rng(1).normal(0, 0.1, 120)
    salt = np.array(["<0.5", *(f"{n}.5" for n in samples[1:])], object)
    training = trained(table(values, fat=fat, salt=salt, **{"batch no": samples}))
    assert "give --group 'batch no'" in warning(training, "similar spectra")
    assert not any("salt" in text for text in training.warnings)


def test_an_infinite_lab_value_is_the_one_that_is_blamed():
    values, fat, _ = replicated()
    with pytest.raises(InputError, match="fat is 'inf'"):
        trained(table(values, fat=np.array([*map(str, fat[1:]), "inf"], object)))


def test_a_copy_across_the_split_is_named():
    rows = np.r_[:79, 3]
    training = trained(table(X[rows], fat=FAT[rows], split=SPLIT), split="split")
    assert warning(training, "flatters the test figures").endswith(": s79.")


@pytest.mark.parametrize("how", ["random", "stratified", "kennard-stone", "spxy"])
def test_every_split_keeps_groups_whole(how):
    batches = np.arange(80) // 2
    problem = trained(table(X, fat=FAT, batch=batches), split=how, group="batch").problem
    assert (len(problem.calibration), len(problem.test)) == (60, 20)
    assert not set(batches[problem.calibration]) & set(batches[problem.test])


def test_a_slip_in_a_lab_value_is_named():
    fat = FAT + 5 * (np.arange(80) == 17)
    assert "predict: s17." in warning(trained(table(X, fat=fat)), "Suspect lab values")


def test_a_row_without_a_value_is_left_out_for_that_target_only():
    gaps = table(X, fat=np.where(np.arange(80) < 7, np.nan, FAT), kind=MEATS.column("kind"))
    training = train(gaps, ["fat", "kind"], "pls")
    counts = [(t.figures["n"], t.figures["n_missing"]) for t in training.model.manifest.targets]
    assert counts == [(73, 7), (80, 0)]
    assert warning(training, "7 of 80 rows have no fat")


def test_spoilt_spectra_are_named():
    values = X.copy()
    values[4, 9], values[11, 30] = np.nan, 50
    training = trained(replace(MEATS, values=values))
    assert warning(training, "empty or infinite bands").endswith(": s4.")
    assert "line: s11." in warning(training, "unlike the rest")


def test_rare_classes_are_named_together():
    kinds = ["veal", "lamb", "lamb", *MEATS.column("kind")[3:]]
    assert "learn: lamb (2), veal (1)." in warning(trained(table(X, kind=kinds), "kind"), "too few")


@pytest.mark.parametrize("recipe", ["pls", "auto"])
@pytest.mark.parametrize("bands", [[24], [0, 1]])
def test_a_sensor_with_one_or_two_channels(bands, recipe):
    """Scatter correction would leave only rounding error to learn from."""
    training = trained(table(X[:, bands], fat=FAT), recipe=recipe)
    assert figures(training)["rmse"] < 1.1 * FAT.std()
    assert set(training.predictions.status) == {"ok"}


def test_a_range_cuts_the_axis():
    model = trained(MEATS, range="910-960").model
    assert model.axis.tolist() == list(range(910, 961, 2))
    assert model.predict(MEATS).status.count("ok") == 80


@pytest.mark.parametrize(
    ("spectra", "options", "reason"),
    [
        (table(X[:9], fat=FAT[:9]), {}, "at least 10"),
        (table(X, fat=[3.0] * 80), {}, "nothing to learn"),
        (table(X, lean=FAT), {}, "no column 'fat'"),
        (table(X, fat=[*map(str, FAT[:79]), "<0.1"]), {}, "s79: fat is '<0.1'"),
        (table(X, fat=["Lean", "lean"] * 40), {}, "spell each class one way"),
        (table(X, fat=[f"note {row}" for row in range(80)]), {}, "right column"),
        (table(X, fat=FAT, day=[1, 2] * 40), {"group": "day"}, "2 different samples or groups"),
        (table(X, fat=[np.nan] * 80), {}, "no value of fat"),
        (MEATS, {"split": "grouped"}, "needs groups"),
        (MEATS, {"split": "kind"}, "marks no row as cal"),
        (MEATS, {"split": "halves"}, "--split also takes"),
        (MEATS, {"range": "400-500"}, "choose a range inside it"),
        (MEATS, {"folds": 1}, "--folds must be"),
    ],
)
def test_what_cannot_be_learnt_is_refused(spectra, options, reason):
    with pytest.raises(InputError, match=reason):
        trained(spectra, **options)


def test_pls_is_level_with_the_public_baselines(shared):
    ratios = []
    with (shared / "data/baselines.csv").open() as stream:
        for line in csv.DictReader(stream):
            if line["metric"] == "rmsep" and "mp6" not in line["file"]:
                spectra, group = read(shared / "data" / line["file"]), line["group"] or None
                training = trained(spectra, line["target"], split="split", group=group, folds=2)
                ratios.append(figures(training)["rmse"] / float(line["baseline"]))
    assert len(ratios) == 13
    assert gmean(ratios) < 1.1


def varieties(n_classes, n_each):
    """Classes that stand far apart, and samples that differ a little within each."""
    random = np.random.default_rng(0)
    labels = np.repeat(np.arange(n_classes), n_each)
    values = X[labels] + random.normal(0, 2e-3, (len(labels), 60))
    return table(values, variety=[f"v{label}" for label in labels])


@pytest.mark.parametrize(("n_classes", "n_each"), [(12, 8), (24, 15)])
def test_a_class_that_stands_apart_is_not_taken_for_one_sample(n_classes, n_each):
    training = trained(varieties(n_classes, n_each), "variety", "auto", folds=2)
    assert figures(training)["accuracy"] > 0.95
    assert training.warnings == []


def test_a_class_in_one_group_is_pointed_out():
    batches = np.where(MEATS.column("kind") == "rich", np.arange(80) % 4, 9)
    training = trained(table(X, kind=MEATS.column("kind"), batch=batches), "kind", group="batch")
    assert warning(training, "a class that lies in one group")


@pytest.mark.parametrize(
    ("target", "ids"), [("kind", MEATS.column("kind").tolist()), ("fat", ["beef"] * 80)]
)
def test_ids_that_name_the_product_do_not_make_replicates(target, ids):
    training = trained(replace(MEATS, ids=ids), target)
    assert figures(training) == figures(trained(MEATS, target))
    assert warning(training, "ids seem to name kinds of sample")


def test_ids_that_start_again_in_each_batch_do_not_join_the_batches():
    batches = np.arange(80) // 10
    spectra = replace(table(X, fat=FAT, batch=batches), ids=[str(n % 10) for n in range(80)])
    assert_array_equal(trained(spectra, group="batch").problem.groups, batches)


def test_what_an_estimator_warns_of_is_recorded_once():
    recipe = Recipe.model_validate({"pretreatments": ["absorbance"], "learner": "pls"})
    assert warning(trained(table(X - 1.5, fat=FAT), recipe=recipe), "were clipped")


def test_a_range_without_empty_bands_is_suggested():
    values = X.copy()
    values[::2, 2], values[1::2, 55], values[7] = np.nan, np.nan, np.nan
    with pytest.raises(InputError, match="--range 906-1008 avoids"):
        trained(replace(MEATS, values=values))
    assert figures(trained(replace(MEATS, values=values), range="906-1008"))["n"] == 79


def test_grades_that_no_lab_value_earns_are_pointed_out():
    assert "the grade AA or A." in warning(trained(MEATS, grades="haugh"), "earn")
    assert trained(MEATS, grades="rich>11.5,lean").warnings == []


def test_too_few_test_rows_are_pointed_out():
    assert warning(trained(MEATS, test_size=0.05), "too few test rows (4)")


def test_a_group_column_does_not_part_the_replicates_that_a_lab_sheet_found():
    rows = np.arange(80)
    spectra = table(X, fat=FAT, sample=rows // 2, tray=rows // 5)
    groups = trained(replace(spectra, metadata={"group": "sample"}), group="tray").problem.groups
    assert_array_equal(groups, rows // 10)


def test_a_spectrum_in_two_groups_is_named():
    plain = meats(100)
    values = plain.values.copy()
    values[50] = values[3]
    batches = {"batch": np.arange(len(values)) // 10.0}
    spectra = replace(plain, values=values, columns={**plain.columns, **batches})
    warnings = train(spectra, ["fat"], "pls", Options(group="batch")).model.manifest.warnings
    assert any(f"{spectra.ids[50]} and {spectra.ids[3]}" in warning for warning in warnings)
