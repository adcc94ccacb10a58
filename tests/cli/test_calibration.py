"""`train`, `predict`, `validate`, `adjust` and `transfer`, as users run them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from spectraline import load_model, read
from spectraline_data.formats.writing import write
from tests.support.calibrations import halves, meats, on_another_instrument, printed_rows
from tests.support.commands import spectraline

CALIBRATION, NEW = halves(meats(100), 60)
FAT = NEW.column("fat")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`meat.model`, trained by `auto` on `meat.csv`, and `new.csv`."""
    folder = tmp_path_factory.mktemp("calibration")
    write(folder / "meat.csv", CALIBRATION)
    write(folder / "new.csv", NEW)
    command = "train meat.csv --target fat kind --effort low --grades rich>11.5,lean --json"
    result = spectraline(*command.split(), "-o", "meat.model", cwd=folder)
    (folder / "summary.json").write_text(result.stdout)
    return folder


def test_train_reports_held_out_figures(folder):
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["recipe"] == "auto"
    assert summary["digest"] == load_model(folder / "meat.model").digest
    assert summary["targets"]["fat"]["rmse"] == pytest.approx(0.05, abs=0.02)  # The lab error.
    assert summary["targets"]["kind"]["accuracy"] > 0.85


def test_predict_prints_values_intervals_grades_and_statuses(folder, tmp_path):
    values = NEW.values.copy()
    values[0], values[1, 5] = 2, np.nan
    write(tmp_path / "belt.csv", replace(NEW, values=values, ids=["=1+1", *NEW.ids[1:]]))
    result = spectraline("predict", folder / "meat.model", tmp_path / "belt.csv")
    flat, gap, *rows = printed_rows(result)
    assert " ".join(flat) == "sample_id fat fat_low fat_high kind kind_confidence grade status"
    assert (flat["sample_id"], flat["status"]) == ("'=1+1", "outlier")
    assert (gap["fat"], gap["grade"], gap["status"]) == ("", "", "invalid")
    assert "1 of 40: outlier" in result.stderr
    for row, fat in zip(rows, FAT[2:], strict=True):
        assert float(row["fat_low"]) < float(row["fat"]) < float(row["fat_high"])
        assert float(row["fat"]) == pytest.approx(fat, abs=0.2)
        assert row["grade"] == ("rich" if float(row["fat"]) > 11.5 else "lean")
        assert row["status"] == "ok"


def test_predict_writes_what_it_would_print_and_spares_its_input(folder, tmp_path):
    predict = ("predict", folder / "meat.model", folder / "new.csv")
    spectraline(*predict, "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == spectraline(*predict).stdout
    assert "one of the inputs" in spectraline(*predict, "-o", folder / "new.csv", status=2).stderr


def test_validate_finds_a_bias_that_adjust_removes(folder, tmp_path):
    parent, child, lab = folder / "meat.model", tmp_path / "adjusted.model", tmp_path / "lab.csv"
    write(lab, replace(NEW, columns={"fat": FAT + 0.5}))
    before = json.loads(spectraline("validate", parent, lab, "--json").stdout)["targets"]["fat"]
    assert before["bias"] == pytest.approx(-0.5, abs=0.03)
    assert before["checks"]["bias"]["significant"]
    summary = json.loads(spectraline("adjust", parent, lab, "-o", child, "--json").stdout)
    assert summary["parent"] == load_model(parent).digest
    assert spectraline("validate", child, lab).stdout.count("not significant") == 3


def test_a_model_that_one_sample_adjusted_can_be_inspected(folder, tmp_path):
    write(tmp_path / "one.csv", NEW.take([3]))
    spectraline("adjust", folder / "meat.model", "one.csv", "-o", "one.model", cwd=tmp_path)
    assert "adjusted: fat" in spectraline("inspect", tmp_path / "one.model").stdout


def test_wavenumbers_that_name_no_unit_are_converted(folder, tmp_path):
    model, axis = load_model(folder / "meat.model"), 1e7 / NEW.axis[::-1]
    write(tmp_path / "ft.csv", replace(NEW, axis=axis, values=NEW.values[:, ::-1], unit="cm-1"))
    assert model.predict(read(tmp_path / "ft.csv")).targets["fat"].value == pytest.approx(
        model.predict(NEW).targets["fat"].value
    )


def test_transfer_moves_the_model(folder, tmp_path):
    second, child = tmp_path / "second.csv", tmp_path / "moved.model"
    write(second, on_another_instrument(CALIBRATION))
    arguments = "meat.model", "meat.csv", second, "--standards", 15, "-o", child
    assert "PDS with 15 standards" in spectraline("transfer", *arguments, cwd=folder).stdout
    found = load_model(child).predict(on_another_instrument(NEW)).targets["fat"].value
    assert found == pytest.approx(FAT, abs=0.25)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("predict meat.csv new.csv", "meat.csv is not a Spectraline model"),
        ("predict lost.model new.csv", "Cannot read the model lost.model"),
        ("train meat.csv --target fat -o new.csv", "new.csv exists and is not a model"),
        ("train meat.csv --target salt -o salt.model", "Its columns are: fat, kind"),
        ("adjust meat.model new.csv -o meat.model", "meat.model"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(folder, command, words):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = spectraline(*command.split(), cwd=folder, status=2)
    assert words in result.stderr
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_python_users_hear_what_reading_left_out(tmp_path):
    (tmp_path / "a.csv").write_text("id,900,902,904\na,1,3,2\nb,3,1,2\nMean,2,2,2\n")
    with pytest.warns(UserWarning, match="Left out the totals") as heard:
        read(tmp_path / "a.csv")
    assert heard[0].filename == __file__
