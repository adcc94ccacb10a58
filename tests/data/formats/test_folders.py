"""Folders of single spectra, with a lab sheet."""

import numpy as np
import pytest
from openpyxl import Workbook

from spectraline_data.formats import read
from spectraline_data.formats.lab import read_lab
from spectraline_data.formats.writing import write
from spectraline_schemas.errors import InputError

AXIS = np.arange(400.0, 500, 2)


def scan(path, level, axis=AXIS, heading="nm,value"):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.c_[axis, level + axis / 1000], delimiter=",", header=heading, comments="")


def folder(root, names, lab):
    for level, name in enumerate(names):
        scan(root / f"{name}.txt", level)
    (root / "lab.csv").write_text(lab, encoding="utf-8")
    return root, root / "lab.csv"


def test_replicates_are_grouped_and_every_unmatched_name_is_listed(tmp_path):
    names = ["egg1_1", "egg1_2", "Egg2 (3)", "egg10-b", "egg11", "egg1_dark"]
    spectra, lab = folder(tmp_path, names, "Sample,fat\negg1,1\negg2,2\negg10,10\negg12,12\n")
    for clutter in ".DS_Store", "photo.jpg", "~$lab.xlsx":
        (tmp_path / clutter).write_bytes(b"\0\0\0")
    joined = read(spectra, lab=lab)
    fat = dict(zip(joined.ids, joined.labels("fat"), strict=True))
    assert fat == dict(zip(names, ["1", "1", "2", "10", "", ""], strict=True))
    groups = dict(zip(joined.ids, joined.column(joined.metadata["group"]), strict=True))
    assert groups["egg1_1"] == groups["egg1_2"] == "egg1"
    lonely, unused = joined.metadata["notes"]
    assert lonely.endswith("(2): egg1_dark, egg11")
    assert unused.endswith("(1): egg12")


def test_replicates_are_averaged(tmp_path):
    spectra, lab = folder(tmp_path, ["a_1", "a_2", "b_1"], "id;fat\na;1,5\nb;2\n")
    mean = read(spectra, lab=lab, average=True)
    assert (mean.ids, mean.column("fat").tolist()) == (["a", "b"], [1.5, 2])
    np.testing.assert_allclose(mean.values, [0.5 + AXIS / 1000, 2 + AXIS / 1000])


@pytest.mark.parametrize(
    ("names", "ids", "fat"),
    [
        (["007", "8"], ["7", "008"], ["1", "2"]),
        (["007", "7"], ["007", "7"], ["1", "2"]),
        (["a", "b"], ["A.txt", "B.txt"], ["1", "2"]),
        (["a_Reflection__0__18-51-43-086", "b_1511108U1"], ["a", "b"], ["1", "2"]),
        (["a/scan1", "b/scan1"], ["a", "b"], ["1", "2"]),
        (["a/one", "b/two"], ["a", "b"], ["1", "2"]),
        (["a.TRM", "lot.ab"], ["a", "lot.aa"], ["1", ""]),
        (["S1-2", "S1-3"], ["S1", "S1-2"], ["2", ""]),
        (["S1", "S12"], ["S1", "S2"], ["1", ""]),
        (["Mu\u0308ller", "b"], ["Müller", "b"], ["1", "2"]),
    ],
)
def test_names_meet_their_rows(tmp_path, names, ids, fat):
    spectra, lab = folder(tmp_path, names, f"id,fat\n{ids[0]},1\n{ids[1]},2\n")
    assert read(spectra, lab=lab).labels("fat").tolist() == fat


@pytest.mark.parametrize(
    ("lab", "cause"),
    [
        ("id,fat\nx,1\n", r"No sample id .*\(x, .*\(a, "),
        ("id,fat\na,1\na,2\n", "lists a twice, with fat '1' and '2'"),
        ("a,1\nb,2\n", "no headings"),
        ("id,fat\na,1,5\n", "row 2 has more cells"),
    ],
)
def test_a_doubtful_lab_sheet_is_refused(tmp_path, lab, cause):
    spectra, lab = folder(tmp_path, ["a"], lab)
    with pytest.raises(InputError, match=cause):
        read(spectra, lab=lab)


@pytest.mark.parametrize(
    "text",
    [
        "sample_id,fat\n007,1.5\nb,NA\n",
        "Lab report\nName,Ann\n\nFat,Sample No.\n1.5,007\nn/a,b\n\n1.5,Mean\n",
        "Lab report,\nOperator,Ann\n,\nEgg,fat\n007,1.5\nb,\n",
        "\ufeff;ID;Fat;\r\n;007;1,5;\r\n;b;;\r\n;;;\r\n",
        "ID\tFat\n\t%\n007\t1.5\nb\n",
    ],
)
def test_lab_sheets_as_people_save_them(tmp_path, text):
    (path := tmp_path / "lab.csv").write_text(text, encoding="utf-8")
    sheet = read_lab(path)
    assert sheet.ids == ["007", "b"]
    np.testing.assert_array_equal(list(sheet.columns.values()), [[1.5, np.nan]])


def test_a_spectrum_beside_the_lab_values_is_no_lab_value(tmp_path):
    workbook = Workbook(write_only=True)
    scans = [["id", *AXIS], *([name, *AXIS / 1000] for name in "abc")]
    results = [["id", "fat", "A260", "A280", "A320"], ["a", 5], ["b", 6], ["c", "<0.5", 1, 2, 3]]
    for rows in scans, results:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(path := tmp_path / "study.xlsx")
    sheet = read_lab(path)
    assert list(sheet.columns) == results[0][1:]
    assert [note.removeprefix(f"{path}: ") for note in sheet.notes] == [
        "Left out 50 columns that are a spectrum's bands.",
        "fat has text among its numbers: '<0.5'.",
    ]


def test_a_workbooks_sheets_add_rows_and_columns(tmp_path):
    workbook = Workbook(write_only=True)
    for rows in [["Notes"]], [["id", "fat"], [1, 5]], [["id", "fat", "pH"], [2, 6, 7.5]]:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(path := tmp_path / "lab.xlsx")
    sheet = read_lab(path)
    assert sheet.ids == ["1", "2"]
    np.testing.assert_array_equal(
        [sheet.columns["fat"], sheet.columns["pH"]], [[5, 6], [np.nan, 7.5]]
    )


def test_a_pattern_reads_its_files_in_natural_order(tmp_path):
    folder(tmp_path, ["s10", "s2", "other"], "")
    assert read(tmp_path / "s*.txt").ids == ["s2", "s10"]
    with pytest.raises(InputError, match="no data files"):
        read(tmp_path / "*.spc")


def test_another_grid_is_resampled_onto_the_usual_one(tmp_path):
    for name, axis in ("a", AXIS + 0.7), ("b", AXIS), ("c", AXIS):
        scan(tmp_path / f"{name}.txt", 0, axis)
    spectra = read(tmp_path)
    np.testing.assert_array_equal(spectra.axis, AXIS[1:])
    np.testing.assert_allclose(spectra.values, [AXIS[1:] / 1000] * 3)
    assert "a.txt" in spectra.metadata["notes"][0]


@pytest.mark.parametrize(
    ("axis", "heading", "cause"),
    [
        (AXIS[:25], "nm,absorbance", "b.txt covers 400-448 nm"),
        (AXIS, "cm-1,absorbance", "b.txt is in cm-1"),
        (AXIS, "nm,counts", "b.txt is in counts"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(tmp_path, axis, heading, cause):
    scan(tmp_path / "a.txt", 0, AXIS, "nm,absorbance")
    scan(tmp_path / "b.txt", 0, axis, heading)
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


def test_a_lab_sheet_may_go_by_a_column_of_the_spectra(tmp_path):
    (tmp_path / "scans.csv").write_text("id,egg,740,741\nx,2,1,2\ny,1,1,2\nz,2,1,2\n")
    (tmp_path / "lab.csv").write_text("Egg,mass\n1,60\n2,70\n")
    joined = read(tmp_path / "scans.csv", lab=tmp_path / "lab.csv")
    assert (joined.column("mass").tolist(), joined.metadata["group"]) == ([70, 60, 70], "egg")


def test_averaging_rows_whose_lab_values_differ_is_noted(tmp_path):
    for name, fat in ("monday", 1), ("tuesday", 9):
        (tmp_path / f"{name}.csv").write_text(f"id,fat,900,902,904\n1,{fat},0.1,0.2,0.3\n")
    (note,) = read(tmp_path, average=True).metadata["notes"]
    assert "differ in fat" in note


@pytest.mark.parametrize("name", ["joined.csv", "joined.parquet"])
def test_replicates_are_still_known_in_a_converted_table(tmp_path, name):
    spectra, lab = folder(tmp_path / "scans", ["1_a", "1_b", "2_a"], "egg,fat\n1,5\n2,6\n")
    write(tmp_path / name, read(spectra, lab=lab))
    scan(tmp_path / "more.txt", 9)
    back = read(tmp_path / "more.txt", tmp_path / name)
    assert back.labels(back.metadata["group"]).tolist() == ["", "1", "1", "2"]
    assert read(tmp_path / "more.txt", tmp_path / name, average=True).ids == ["more", "1", "2"]
