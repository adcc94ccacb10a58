"""`inspect` and `convert`, and training from a folder."""

import json
import tomllib
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from spectraline.commands._data import QuantityName
from spectraline_schemas.spectra import Quantity
from tests.support.commands import ROOT, spectraline

AXIS = np.arange(1000, 1040, 2)


@pytest.fixture
def scans(tmp_path):
    """Two scans of each of 20 samples, in which a peak grows with fat."""
    random = np.random.default_rng(0)
    (tmp_path / "scans").mkdir()
    for fat in range(20):
        for replicate in 1, 2:
            values = fat * np.exp(-(((AXIS - 1020) / 6) ** 2)) + random.normal(0, 0.05, len(AXIS))
            table = pd.DataFrame({"Wavelength (nm)": AXIS, "Absorbance": values})
            table[::-1].to_csv(tmp_path / f"scans/s{fat}_{replicate}.csv", index=False)
    lab = pd.DataFrame({"Sample": [f"s{fat}" for fat in range(1, 21)], "Fat": range(1, 21)})
    lab.to_excel(tmp_path / "lab.xlsx", index=False)
    return tmp_path


def test_the_quantities_offered_are_the_ones_known():
    assert get_args(QuantityName) == get_args(Quantity.__value__)


def test_convert_and_inspect(scans):
    spectraline("convert", "scans", "--lab", "lab.xlsx", "--average", "-o", "all.csv", cwd=scans)
    table = pd.read_csv(scans / "all.csv", index_col="sample_id")
    assert list(table) == ["Fat", "quantity", *map(str, AXIS)]
    assert table.loc["s7", ["Fat", "1020"]].tolist() == pytest.approx([7, 7], abs=0.15)

    facts = json.loads(spectraline("inspect", "all.csv", "--json", "--plot", cwd=scans).stdout)
    keys = "spectra", "points", "axis_min", "axis_max", "axis_unit", "quantity"
    assert [facts[key] for key in keys] == [21, 20, 1000, 1038, "nm", "absorbance"]
    assert (scans / "all.png").read_bytes().startswith(b"\x89PNG")


def test_convert_never_writes_over_an_input(scans):
    before = (scans / "scans/s1_1.csv").read_bytes()
    result = spectraline("convert", "scans", "-o", "scans/s1_1.csv", cwd=scans, status=2)
    assert "one of the inputs" in result.stderr
    assert (scans / "scans/s1_1.csv").read_bytes() == before


def test_train_from_a_folder_and_inspect_the_model(scans):
    command = "train scans --lab lab.xlsx --target fat --recipe pls -o fat.model"
    notes = spectraline(*command.split(), cwd=scans).stderr
    assert "s0_1, s0_2" in notes and "(1): s20" in notes
    facts = json.loads(spectraline("inspect", "fat.model", "--json", cwd=scans).stdout)
    assert (facts["points"], facts["quantity"]) == (20, "absorbance")
    assert facts["targets"][0]["figures"]["rmse"] < 0.2
    assert "1000 to 1038 nm" in spectraline("inspect", "fat.model", cwd=scans).stdout
    assert "alone" in spectraline("inspect", "fat.model", "scans", cwd=scans, status=2).stderr


def test_the_version_is_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert spectraline("--version").stdout == f"spectraline {project['version']}\n"
