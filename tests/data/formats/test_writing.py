import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectraline_data.formats import read
from spectraline_data.formats.csv_writer import write_csv
from spectraline_data.formats.writing import write
from spectraline_schemas.spectra import Spectra


@given(st.text("=+-@\t\r\n;,'\" a1", max_size=8), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whatever_the_spreadsheets_separator(text, separator):
    stream = io.StringIO()
    write_csv(stream, {"id": ["a"], text: [text]})
    for row in csv.reader(io.StringIO(stream.getvalue(), newline=""), delimiter=separator):
        for cell in row:
            assert not re.match(r"\s*[=+@-]", cell) or re.fullmatch(r"[+-]1+", cell)


def test_numbers_stay_numbers_and_gaps_are_empty():
    stream = io.StringIO()
    write_csv(stream, {"a": np.array([-0.1, np.nan], np.float32), "b": [-3, None]})
    assert stream.getvalue() == "a,b\n-0.1,-3\n,\n"


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_what_is_written_reads_back(tmp_path, name):
    values = np.random.default_rng(0).normal(size=(3, 4))
    values[1, 2] = np.nan
    columns = {"fat": np.array([1.5, np.nan, -2]), "lot": np.array(["007", "", "@b"], object)}
    axis, ids = np.array([900, 901.25, 1000, 1100]), ["=1+1", "007", "é, b"]
    write(tmp_path / name, Spectra(axis, values, ids, "cm-1", "absorbance", columns))
    back = read(tmp_path / name)
    assert (back.ids, back.unit, back.quantity) == (ids, "cm-1", "absorbance")
    np.testing.assert_equal([back.axis, back.values, back.columns], [axis, values, columns])


def test_a_lab_column_is_not_lost_under_the_quantity(tmp_path):
    columns = {"quantity": np.array([5.0, 7])}
    spectra = Spectra(np.arange(900.0, 904), np.eye(2, 4), ["a", "b"], "nm", "absorbance", columns)
    write(tmp_path / "out.csv", spectra)
    back = read(tmp_path / "out.csv")
    assert (back.quantity, back.column("lab_quantity").tolist()) == ("absorbance", [5, 7])
