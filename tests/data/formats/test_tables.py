"""Tables as people save them give the clean table's result, or a message that names the cause."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from spectraline_data.formats import delimited, large_csv, read, spans
from spectraline_schemas.errors import InputError

AXIS = np.arange(960, 1060, 10)
IDS = ["007", "Müller", "s3", "s4", "s5", "s6"]
FAT = [12.5, np.nan, 3, 1.234, 20.25, 8]
VALUES = (0.5 + np.sin(AXIS / 90) / 5 + np.random.default_rng(0).random((6, 1)) / 4).round(5)


def clean(heading="{}", gap="", ids=IDS):
    fat = [gap if np.isnan(value) else f"{value:g}" for value in FAT]
    rows = zip(ids, ["cal", "test"] * 3, fat, VALUES.astype(str).tolist(), strict=True)
    body = [[*labels, *values] for *labels, values in rows]
    return [["sample_id", "split", "fat", *map(heading.format, AXIS.tolist())], *body]


def transposed(rows):
    return [list(column) for column in zip(*rows, strict=True)]


def with_commas(rows):
    return [[re.sub(r"(?<=\d)\.(?=\d)", ",", cell) for cell in row] for row in rows]


def save(folder, rows, encoding="utf-8", **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    (path := folder / "table.csv").write_bytes(stream.getvalue().encode(encoding))
    return path


def save_workbook(folder, **sheets):
    workbook = Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append([float(c) if re.fullmatch(r"0\.\d+|[1-9][\d.]*", c) else c for c in row])
    workbook.save(path := folder / "table.xlsx")
    return path


def check(spectra, ids=IDS):
    assert spectra.ids == ids
    np.testing.assert_array_equal(spectra.axis, AXIS)
    np.testing.assert_array_equal(spectra.values, VALUES)
    np.testing.assert_array_equal(spectra.column("fat"), FAT)
    assert spectra.column("split").tolist() == ["cal", "test"] * 3


def bands_in_order(rows, order):
    return [row[:3] + [row[3 + i] for i in order] for row in rows]


DESCRIBE = "count mean std min 25% 50% 75% max"
CHANGES = {
    "none": lambda rows: rows,
    "title": lambda rows: [["Eggs, week 12"], [], *rows],
    "details": lambda rows: [["Name", "Ann"], ["Range", "960", "1050"], ["Scans", "128"], *rows],
    "empty rows": lambda rows: [[], *rows[:3], [""] * 13, [" "], *rows[3:], [], [""] * 13],
    "empty columns": lambda rows: [["", *row[:6], "", *row[6:], ""] for row in rows],
    "capitals": lambda rows: [["Sample ID", " SPLIT", "Fat ", *rows[0][3:]], *rows[1:]],
    "padding": lambda rows: [[f" {cell} " for cell in row] for row in rows],
    "descending": lambda rows: bands_in_order(rows, range(9, -1, -1)),
    "sorted as text": lambda rows: bands_in_order(rows, np.argsort(AXIS.astype(str))),
    "shuffled": lambda rows: bands_in_order(rows, [3, 9, 0, 5, 1, 8, 2, 7, 4, 6]),
    "labels last": lambda rows: [row[3:] + row[:3] for row in rows],
    "index": lambda rows: [[str(i - 1) if i else "", *row] for i, row in enumerate(rows)],
    "dashes for units": lambda rows: [rows[0], ["", "", "%", *["-"] * 10], *rows[1:]],
    "units": lambda rows: [rows[0], ["", "", "%", *["AU"] * 10], *rows[1:]],
    "joined": lambda rows: [*rows[:3], rows[0], *rows[3:]],
    "totals": lambda rows: [*rows, ["Total", "", "45", *["3.5"] * 10]],
    "rarer totals": lambda rows: [
        *rows,
        *([word, *rows[1][1:]] for word in ("Mean", "SD", "SEM", "Minimum", "Maximum")),
    ],
    "described": lambda rows: [*rows, *([word, *rows[1][1:]] for word in DESCRIBE.split())],
    "pixels above": lambda rows: [["", "", "", *map(str, range(201, 211))], *rows],
    "pixels below": lambda rows: [rows[0], ["Pixel", "", "", *map(str, range(10))], *rows[1:]],
    "wavenumbers below": lambda rows: [
        rows[0],
        ["", "", "", *(1e7 // AXIS).astype(str)],
        *rows[1:],
    ],
    "footer": lambda rows: [*rows, [], ["Exported on Monday"]],
    "respelled": lambda rows: [*rows[:3], [rows[3][0], "Cal.", *rows[3][2:]], *rows[4:]],
    "percent signs": lambda rows: [[*r[:2], re.sub(r"(?<=\d)$", " %", r[2]), *r[3:]] for r in rows],
    "in columns": transposed,
    "in columns, titled": lambda rows: [["Eggs"], ["Operator", "Ann"], [], *transposed(rows)],
}
HEADINGS = ["{}", "{}.0", "{} nm", "{}nm", "X{}", "nm_{}", "NM{}", "wl_{}", "A{}", "{:.3e}"]


@pytest.fixture(params=["small", "large"])
def either_reader(request, monkeypatch):
    """Run a test through the general reader, and through the one for large files."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
        monkeypatch.setattr(large_csv, "BLOCK_BYTES", 250)
        monkeypatch.setattr(spans, "PIECE_BYTES", 50)


@pytest.mark.parametrize("change", CHANGES)
def test_a_rearranged_table(tmp_path, either_reader, change):
    check(read(save(tmp_path, CHANGES[change](clean()))))


@pytest.mark.parametrize("change", CHANGES)
def test_a_rearranged_worksheet(tmp_path, change):
    notes = [["Measured by Ann"], ["Lamp", "new"]]
    check(read(save_workbook(tmp_path, notes=notes, data=CHANGES[change](clean()))))


@settings(max_examples=300)
@given(
    change=st.sampled_from(list(CHANGES)),
    heading=st.sampled_from(HEADINGS),
    gap=st.sampled_from(["", "NA", "n/a", "NaN", "#N/A", "-"]),
    commas=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    delimiter=st.sampled_from(",;\t"),
    lineterminator=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_mix_of_habits(tmp_path_factory, change, heading, gap, commas, **dialect):
    rows = CHANGES[change](clean(heading, gap))
    check(
        read(save(tmp_path_factory.getbasetemp(), with_commas(rows) if commas else rows, **dialect))
    )


@pytest.mark.parametrize("heading", ["{}", "X{}", "{}.0", "{}.5", "{} nm"])
@pytest.mark.parametrize(
    "order",
    [[0, 1, 2, 2, *range(3, 10)], [*range(10)] * 3, sorted([*range(10)] * 3)],
    ids=["one", "three scans", "interleaved"],
)
def test_repeated_bands_that_pandas_renamed_are_refused(tmp_path, heading, order):
    path = save(tmp_path, bands_in_order(clean(heading), order))
    pd.read_csv(path).to_csv(path, index=False)
    with pytest.raises(InputError):
        read(path)


@pytest.mark.parametrize("step", [0.1, 0.14, 0.25])
def test_a_fine_axis_is_not_taken_for_renamed_bands(tmp_path, step):
    axis = np.arange(900, 904, step).round(1).tolist()
    rows = [["id", *map("{:g}".format, axis)], ["a", *["0.5"] * len(axis)]]
    assert read(save(tmp_path, rows)).axis.tolist() == axis


def test_two_detectors_join_and_two_quantities_are_announced(tmp_path):
    def table(first, second, shift):
        headings = [*map(first.format, AXIS), *map(second.format, AXIS + shift)]
        return read(save(tmp_path, [["id", *headings], ["a", *VALUES[0], *VALUES[1]]]))

    assert table("VIS {} nm", "NIR {} nm", 100).values.tolist() == [[*VALUES[0], *VALUES[1]]]
    for second in ("MIR {} cm-1", "sieve {} um", "Abs {} nm"):
        assert table("NIR {} nm", second, 2000).axis.tolist() == AXIS.tolist()
    both = table("R{}", "A{}", 0)
    assert both.values.tolist() == [VALUES[0].tolist()]
    assert "'R1010' as the bands, and not 'A1010'" in both.metadata["notes"][0]


@pytest.mark.parametrize(
    "ids",
    ["a b max d e f", "a b c min e max", "a b c low minimum maximum", "0% 5% 10% 25% 50% 75%"],
)
def test_ids_that_resemble_totals_lose_no_other_sample(tmp_path, ids):
    assert read(save(tmp_path, clean(ids=ids.split()))).ids[:5] == ids.split()[:5]


def test_doubled_carriage_returns_below_a_title(tmp_path, either_reader):
    check(read(save(tmp_path, CHANGES["title"](clean()), lineterminator="\r\r\n")))


@pytest.mark.parametrize("first", [0, 3], ids=["labels", "none"])
@pytest.mark.parametrize("gap", ["NaN", "NA"])
def test_a_failed_scan_keeps_its_place(tmp_path, either_reader, first, gap):
    rows = clean()
    rows[3][3:] = [gap] * 10
    values = read(save(tmp_path, [row[first:] for row in rows])).values
    np.testing.assert_array_equal(values, np.where(np.arange(6)[:, None] == 2, np.nan, VALUES))


@pytest.mark.parametrize("change", ["units", "footer", "empty rows", "joined"])
def test_a_few_odd_rows_do_not_send_a_large_file_the_slow_way(tmp_path, change):
    path = save(tmp_path, CHANGES[change](clean()))
    check(spectra := large_csv.read_large(path))
    assert spectra.metadata["notes"] == read(path).metadata["notes"]


def test_the_reader_of_large_files_takes_a_spreadsheets_export(tmp_path):
    path = save(tmp_path, with_commas(CHANGES["title"](clean())), "cp1252", delimiter=";")
    check(large_csv.read_large(path))


@pytest.mark.parametrize("first", [1, 98, 740, 1001, 20240101])
@pytest.mark.parametrize("prefix", ["", "T", "tec"])
@pytest.mark.parametrize("turn", [lambda rows: rows, transposed], ids=["rows", "columns"])
def test_numbered_ids_are_not_bands(tmp_path, first, prefix, turn):
    ids = [f"{prefix}{first + i}" for i in range(6)]
    check(read(save(tmp_path, turn(clean(ids=ids)))), ids)


@pytest.mark.parametrize("heading", ["2024", "1", "18", "X1", "C180", "pH 24", "day 700", "1005"])
@pytest.mark.parametrize("place", [1, 3, 13])
def test_a_lab_column_with_a_numeric_heading_is_not_a_band(tmp_path, heading, place):
    rows = clean()
    for row, cell in zip(rows, [heading, *"456789"], strict=True):
        row.insert(place, cell)
    spectra = read(save(tmp_path, rows))
    check(spectra)
    assert spectra.column(heading).tolist() == [4, 5, 6, 7, 8, 9]


@pytest.mark.parametrize(
    ("text", "axis", "unit"),
    [
        ("id,4000 cm-1,3990 cm-1\na,1,2", [3990, 4000], "cm-1"),
        ("id,1.1 µm,1.2 µm\na,1,2", [1100, 1200], "nm"),
        ("id;899.327;903.187\na;0,1;0,2", [899.327, 903.187], "nm"),
        ("id;998,5;1.000;1.001,5\na;0,1;0,2;0,3", [998.5, 1000, 1001.5], "nm"),
        ("id,410,435,460,610,680,940\na,1,2,3,4,5,6", [410, 435, 460, 610, 680, 940], "nm"),
        ("Wavenumber,a,b\n900,1,2\n902,1,2\n904,1,2", [900, 902, 904], "cm-1"),
        ("Wavelength (um),a\n1.1,1\n1.2,1\n1.3,1", [1100, 1200, 1300], "nm"),
        ("pixel,nm,counts\n1,400,7\n2,401,8\n3,402,9", [400, 401, 402], "nm"),
        ("  400,5  1,25\n  401,5  1,5\n  402,5  1,75\n", [400.5, 401.5, 402.5], "nm"),
        ("nm,a,b,c\n400,1000,1100,1200\n402,900,1500,1300\n404,1,2,3", [400, 402, 404], "nm"),
        ("400,1000,1100\n402,1000,1100\n404,1000,1100\n406,1,2", [400, 402, 404, 406], "nm"),
    ],
)
def test_axes(tmp_path, text, axis, unit):
    (path := tmp_path / "a.csv").write_text(text, encoding="utf-8")
    spectra = read(path)
    assert (spectra.axis.tolist(), spectra.unit) == (axis, unit)


@pytest.mark.parametrize("place", range(4))
def test_the_axis_may_be_any_column_beside_pixel_numbers_and_remarks(tmp_path, place):
    columns = [[name, *values] for name, values in zip("abc", VALUES.tolist(), strict=False)]
    columns.insert(place, ["Wavelength", *AXIS])
    columns = [["Pixel", *range(10)], *columns, ["Remarks", "", "noisy", *[""] * 8]]
    spectra = read(save(tmp_path, transposed(columns)))
    assert spectra.ids == ["a", "b", "c"]
    np.testing.assert_array_equal(spectra.values, VALUES[:3])


def test_one_spectrum_is_named_after_its_file(tmp_path):
    (path := tmp_path / "egg7.csv").write_text("Wavelength (nm),Absorbance\n400,1\n401,2\n402,3\n")
    spectra = read(path)
    assert (spectra.ids, spectra.quantity, spectra.columns) == (["egg7"], "absorbance", {})


def lines(template):
    return "".join(template.format(nm, *values) for nm, *values in zip(AXIS, *VALUES, strict=True))


@pytest.mark.parametrize(
    ("text", "ids", "unit", "quantity"),
    [
        ("# wavelength a b\n" + lines("{} {} {}\n"), ["a", "b"], "nm", None),
        (",a\n" + lines("{},{}\n"), ["a"], "nm", None),
        ("XUNITS\t1/CM\nYUNITS\tABS\nXYDATA\n" + lines("{}\t{}\n"), ["egg"], "cm-1", "absorbance"),
        ("a,,b,,\nnm,Abs,nm,Abs,\n" + lines("{0},{1},{0},{2},\n"), ["a", "b"], "nm", "absorbance"),
        (
            "Method:,Column 1\nnm,Absorbance (AU),Reference Signal (unitless),Sample Signal\n"
            + lines("{},{},30000,9000\n"),
            ["egg"],
            "nm",
            "absorbance",
        ),
        (
            "Version,2.2\nC0,247.9\n\nPixel,Wavelength,Processed,Raw,Dark\n"
            + lines("7,{},{},9,8\n"),
            ["egg"],
            "nm",
            None,
        ),
        (
            "Filename-->,a,b\nMode/Unit-->,Reflectance[%],Reflectance[%]\nWavelength[nm],U1,U1\n"
            + lines("{},{},{}\n"),
            ["a", "b"],
            "nm",
            "reflectance_percent",
        ),
    ],
    ids=["NumPy", "pandas", "JASCO", "Cary", "NIRscan", "Wasatch", "AvaSoft"],
)
def test_columns_as_programs_export_them(tmp_path, text, ids, unit, quantity):
    (path := tmp_path / "egg.txt").write_text(text)
    spectra = read(path)
    assert (spectra.ids, spectra.unit, spectra.quantity) == (ids, unit, quantity)
    np.testing.assert_array_equal(spectra.values, VALUES[: len(ids)])


@pytest.mark.parametrize("separator", [", ", "; ", " | "])
def test_spaces_after_separators(tmp_path, either_reader, separator):
    text = "".join(separator.join(row) + "\n" for row in clean())
    (path := tmp_path / "a.csv").write_text(text, encoding="utf-8")
    check(read(path))


@pytest.mark.parametrize("separator", " \t")
def test_r_writes_no_heading_over_its_row_names(tmp_path, either_reader, separator):
    headings, *rows = clean("X{}", "NA")
    rows = [[f'"{name}"', f'"{split}"', *rest] for name, split, *rest in rows]
    rows.insert(0, [f'"{heading}"' for heading in headings[1:]])
    text = "".join(separator.join(row) + "\n" for row in rows)
    (path := tmp_path / "a.txt").write_text(text, encoding="utf-8")
    check(read(path))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff"), min_size=1))
@example("\x1b[1mid\x1b[0m,origin\n" + "tec001,Córdoba,22.5\ntec002,Zürich,40.1\n" * 14)
def test_valid_utf8_is_never_taken_for_another_encoding(text):
    assert delimited.decode(text.encode()) == text


def test_thousands_separators(tmp_path):
    for rows in (
        [["1,234.5", "2,000", "7.5"]],
        [["1.234,5", "2.000", "7,5"]],
        [["1 234,5", "2 000", "7,5"]],
    ):
        spectra = read(save(tmp_path, [["740", "741", "742"], *rows], delimiter=";"))
        assert spectra.values.tolist() == [[1234.5, 2000, 7.5]]


def test_gaps_in_bands_stay_gaps(tmp_path, either_reader):
    rows = clean()
    rows[2][4:7] = "", "n/a", "#DIV/0!"
    assert np.argwhere(np.isnan(read(save(tmp_path, rows)).values)).tolist() == [
        [1, 1],
        [1, 2],
        [1, 3],
    ]


def test_labels_keep_their_spelling(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "id,lot,lane,pair,740,741\n1.10,007,3,1_1,1,2\n1.1,7,4,1_2,1,2\n"
    )
    spectra = read(path)
    assert spectra.ids == ["1.10", "1.1"]
    labels = [spectra.labels(name).tolist() for name in ("lot", "lane", "pair", "ID")]
    assert labels == [["007", "7"], ["3", "4"], ["1_1", "1_2"], ["1.10", "1.1"]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("id,740,741\n", "no spectra"),
        ("id,fat\na,1\nb,2\n", "no row or column"),
        ("id," + ",".join(map(str, range(1, 300))) + "\na" + ",0.5" * 299, "no row or column"),
        ("id,V1,V2,V3\na,1000,1100,1250\nb,1010,1120,1270\n", "no row or column"),
        ("id,740,741\na,1,2\nb,1,oops\nc,1,2\n", "row 3 has 'oops' at band 741"),
        ("id,740,741\na,1,2\nb,0,5,0,6\nc,1,2\n", "row 3 has 5 cells"),
        ("id,740,741,742\na,1,2,3\nb,1,2,3\nc,1", "row 4 has 2 cells.*cut short"),
        ("id,egg,lot,740,741,742\na,x,y,1,2,3\nb,x,y,1,2,3\nc,x", "cut short"),
        ("id,740,741,741,742,743,744,745\na,1,2,3,4,5,6,7\n", "741"),
        ('id,740,741\na,"1,234","2,500"\n', "decimal comma or a thousands comma"),
        (",740,741,742\n801,1,1,1\n802,1,1,1\n803,1,1,1\n", "both row 1 .* and column 1"),
        ("id,740,741,742,743,744,745,2024\na,1,2,3,4,5,6,3\n", "'2024' stands apart"),
        (
            "id,740,741,742,743,744,745,7460,747,748,749,750,751,752\na" + ",1" * 13 + "\n",
            "'7460' stands apart",
        ),
        ("".join(f"{400 + i}\t{i:.3f}\n" for i in range(50))[:-3], "cut short"),
        ("id,nm,value\n" + "a,400,1\na,401,1\na,402,1\nb,400,1\nb,401,1\nb,402,1\n", "repeat"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, either_reader, text, cause):
    (path := tmp_path / "eggs.csv").write_text(text)
    with pytest.raises(InputError, match=f"eggs.csv.*{cause}"):
        read(path)


def test_two_columns_with_one_heading_are_not_confused(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,fat,Fat,740,741\na,1,2,3,4\n")
    with pytest.raises(InputError, match=r"'fat \(1\)', 'Fat \(2\)'"):
        read(path).column("fat")


def test_lab_values_on_another_sheet_are_joined(tmp_path):
    rows = clean()
    spectra = [[row[0], *row[3:]] for row in rows]
    lab = [rows[0][:3], *(row[:3] for row in rows[:0:-1])]
    check(read(save_workbook(tmp_path, lab=lab, spectra=spectra)))


def test_a_second_sheet_of_spectra_is_announced_and_can_be_chosen(tmp_path):
    path = save_workbook(tmp_path, monday=clean()[:3], tuesday=clean())
    assert "monday, tuesday" in read(path).metadata["notes"][0]
    check(read(path, sheet="Tuesday"))


def test_a_cell_in_the_far_corner_is_refused(tmp_path):
    workbook = Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save(path := tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="XFD1048576"):
        read(path)


def test_standards_are_not_taken_for_a_standard_deviation(tmp_path):
    ids = [f"STD{number}" for number in range(1, 7)]
    rows = clean(ids=ids)
    totals = [[word, *rows[1][1:]] for word in ("Std. Dev.", "stdev", "std")]
    check(read(save(tmp_path, rows + totals)), ids)


def test_the_quantity_and_the_unit_may_be_in_capitals(tmp_path):
    headings, *body = clean()
    rows = [[*headings, "Quantity", "AXIS_UNIT"], *([*row, "Absorbance", "CM-1"] for row in body)]
    spectra = read(save(tmp_path, rows))
    assert (spectra.quantity, spectra.unit) == ("absorbance", "cm-1")


def test_a_very_wide_table_of_columns_with_lab_values_on_top(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
    monkeypatch.setattr(large_csv, "HEAD_BYTES", 1)
    check(read(save(tmp_path, transposed(clean()))))


@pytest.mark.parametrize("heading", ["F{} {:g}nm", "Band {} ({:g} nm)", "ch{}_{:g}nm"])
def test_a_channel_number_is_no_part_of_the_wavelength(tmp_path, heading):
    headings, *body = clean()
    headings[3:] = (heading.format(*band) for band in enumerate(AXIS.round().tolist(), 1))
    assert read(save(tmp_path, [headings, *body])).axis.tolist() == AXIS.round().tolist()


@pytest.mark.parametrize("large_bytes", [0, 1 << 30])
def test_the_headings_of_a_pasted_table_are_not_a_spectrum(tmp_path, monkeypatch, large_bytes):
    monkeypatch.setattr(delimited, "LARGE_BYTES", large_bytes)
    rows = clean()

    def pasted(names, axis):
        return save(tmp_path, [*rows[:4], [*names, *map("{:.3f}".format, axis)], *rows[4:]])

    check(read(pasted(["Sample_ID", "SPLIT", "Fat"], AXIS)))
    for names, axis in (["sample_id", "fat", "split"], AXIS), (rows[0][:3], AXIS + 300):
        with pytest.raises(InputError, match="another table"):
            read(pasted(names, axis))


def test_ditto_marks_do_not_swallow_rows(tmp_path):
    rows = clean()
    rows[2][1] = rows[4][1] = '"'
    (tmp_path / "a.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    with pytest.raises(InputError, match="quotation mark in row 3"):
        read(tmp_path / "a.csv")


def test_a_dash_beside_plus_signs_is_a_label(tmp_path):
    results = ["salmonella", "+", "-", "++", "", "-", "+"]
    rows = [[*row, result] for row, result in zip(clean(), results, strict=True)]
    assert read(save(tmp_path, rows)).column("salmonella").tolist() == results[1:]


def test_percent_signs_in_the_bands_are_named(tmp_path):
    headings, *body = clean()
    rows = [headings, *([*row[:3], *(f"{cell}%" for cell in row[3:])] for row in body)]
    with pytest.raises(InputError, match=r"row 2 has '.*%'"):
        read(save(tmp_path, rows))
