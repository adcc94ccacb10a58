"""The commands `recipes` and `compare`, and each study's recipe from public data to the line."""

import csv
import json
import os

import pytest
from numpy.testing import assert_allclose

import spectraline as api
from spectraline_data.formats.writing import write
from spectraline_models.recipes.schema import load_recipe
from spectraline_models.training.options import Options
from spectraline_models.training.pipeline import train
from tests.support.calibrations import meats, table
from tests.support.commands import spectraline

STUDIES = {
    "egg": ("egg_storage", "storage_days", {"group": "egg", "grades": "AA<=7,A<=14,B"}),
    "steak": ("tecator", "protein", {}),
    "cherry": ("peach_brix", "brix", {}),
    "sausage": ("tecator", "fat,moisture", {}),
    "pork": ("fresh_meats_mir", "species", {"group": "specimen"}),
}
RECIPE = """
learner = "pls"

[[compare.tables]]
title = "Pretreatments"
rows.None = {}
rows."=SNV".pretreatments = ["snv"]
"""


def by_the_estimators(fit, X):
    *transformers, learner = (link.estimator for link in fit.links)
    for transformer in transformers:
        X = transformer.transform(X)
    return learner.predict(X)


@pytest.mark.parametrize("recipe", STUDIES)
def test_the_line_gives_the_values_of_training_without_scikit_learn(shared, tmp_path, recipe):
    name, target, options = STUDIES[recipe]
    spectra = api.read(shared / "data" / f"{name}.csv")
    training = train(spectra, [target], recipe, Options(split="split", folds=2, **options))
    training.model.save(tmp_path / "study.model")
    test = training.problem.spectra.take(training.problem.test)
    write(tmp_path / "test.csv", test)
    (tmp_path / "sklearn.py").write_text("raise SystemExit('A node imported scikit-learn.')")
    arguments = "replay", "test.csv", "--model", "study.model", "--archive", "archive"
    spectraline(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})

    archive = api.open_archive(tmp_path / "archive")
    for assessment in training.assessments:
        expected, reference = by_the_estimators(assessment.fit, test.values), assessment.reference
        if reference.classes:
            items = archive.rows("from items order by sequence")
            assert [item["grade"] for item in items] == expected.tolist()
        else:
            rows = archive.rows("from predictions order by sequence")
            values = [row["value"] for row in rows if row["target"] == reference.name]
            assert_allclose(values, expected, atol=1e-3 * expected.std())


def test_a_printed_recipe_is_a_recipe(tmp_path):
    listed = [line.split()[0] for line in spectraline("recipes").stdout.splitlines()]
    assert set(listed) == {"auto", "pls", *STUDIES}
    (tmp_path / "steak.toml").write_text(spectraline("recipes", "steak").stdout)
    assert load_recipe(tmp_path / "steak.toml") == load_recipe("steak")


def test_compare_writes_its_tables_as_json_and_as_safe_csv(tmp_path):
    spectra = meats(40, 30)
    write(tmp_path / "meats.csv", table(spectra.values, cfu=10 ** spectra.columns["fat"]))
    (tmp_path / "mine.toml").write_text(RECIPE)
    arguments = "compare", "meats.csv", "--target", "log10(cfu)", "--recipe", "mine.toml"
    result = spectraline(*arguments, "--split", "spxy", "-o", "tables", "--json", cwd=tmp_path)
    pretreatments, summary = json.loads(result.stdout)["tables"]
    assert [row["Recipe"] for row in summary["rows"]] == ["mine", "pls"]
    assert "3/3" in result.stderr
    with (tmp_path / "tables" / "mine-log10_cfu-pretreatments.csv").open(encoding="utf-8-sig") as f:
        rows = list(csv.DictReader(f))
    assert [row["Method"] for row in rows] == ["None", "'=SNV"]
    assert [float(row["RMSEP"]) for row in rows] == pytest.approx(
        [row["RMSEP"] for row in pretreatments["rows"]]
    )
    before = (tmp_path / "meats.csv").read_bytes()
    spectraline(*arguments, "-o", "meats.csv", status=2, cwd=tmp_path)
    assert (tmp_path / "meats.csv").read_bytes() == before
