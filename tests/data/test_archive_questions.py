"""What people ask of an archive, against answers worked out from what went into it."""

import csv
import io
import json
import os
import pty
import shutil
import subprocess
from datetime import date

import numpy as np
import pandas as pd
import pytest

from spectraline_data import archive as archives
from spectraline_data.archive import EXAMPLES, open_archive, read_spectra, safe_query
from spectraline_data.archive.lab import import_lab
from spectraline_data.formats.lab import read_lab
from spectraline_models.runtime.model import Model
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.steps import chain
from spectraline_nodes.spool.frames import Kind
from spectraline_schemas.errors import InputError
from spectraline_schemas.manifest import NumericTarget
from spectraline_schemas.messages.context import Axis, ModelFile, Reference
from spectraline_schemas.messages.records import Lot
from tests.support.archives import (
    DAY,
    NOON,
    SECOND,
    STREAM,
    decided,
    item,
    make_archive,
    raw,
    record,
)
from tests.support.commands import ROOT, SPECTRALINE, spectraline

NM = np.array([600.0, 650, 700, 750, 800])
AXIS = Axis(positions=NM.tolist(), quantity="counts")
HOUR = 3600 * SECOND
N = 80
HAUGH = 50.0 + np.arange(N) % 40
REFLECTANCE = np.random.default_rng(1).uniform(0.2, 0.8, (N, 5))
REFLECTANCE[:, 0] = (HAUGH + 0.25) / 100
LOTS = np.repeat(["L1", "L2"], 40)
STATUS = np.array(["ok"] * (N - 3) + ["late", "late", "outlier"])
GRADE = np.select([HAUGH >= 72, HAUGH >= 60], ["AA", "A"], "B")
IDS = ["=1+1", "<script>", "007", *(f"s{n}" for n in range(3, N))]
OK = STATUS == "ok"
RULES = "AA>=72,A>=60,B"


def make_model(offset=0.0):
    first_band = Operation("affine", {"weights": 100 * np.eye(5, 1), "offset": np.array([offset])})
    steps, target = (
        chain({"classifier": [first_band]}, "y"),
        NumericTarget(name="haugh", output="y"),
    )
    return Model.from_steps(NM, steps, [target], quantity="reflectance", grades=RULES)


MODEL = make_model()


def import_sheet(folder, text, where=None):
    (sheet := folder.parent / "lab.csv").write_text(text)
    with open_archive(folder) as opened:
        return import_lab(opened, read_lab(sheet), where)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two lots an hour apart. The instrument restarts between them, and the lamp loses a tenth."""
    instrument, sorter = [], []
    for hour, (lot, supplier, white) in enumerate([("L1", "Hill", 1100), ("L2", "<b>Dale", 990)]):
        now, rows = NOON + hour * HOUR, range(40 * hour, 40 * hour + 40)
        reference = Reference(
            axis=AXIS.digest,
            dark={"counts": [100] * 5, "time_ns": now},
            white={"counts": [white] * 5, "time_ns": now, "exposure": {"integration_ms": 5}},
        )
        counts, ids = 100 + REFLECTANCE[rows] * (white - 100), [IDS[n] for n in rows]
        instrument += [
            record(Kind.AXIS, AXIS, now),
            record(Kind.MODEL, ModelFile(body=MODEL.to_bytes()), now),
            record(Kind.REFERENCE, reference, now),
            record(Kind.LOT, Lot(time_ns=now, lot=lot, attributes={"supplier": supplier}), now),
            raw(rows, counts, AXIS, now, lot=lot, reference=reference.digest, sample_ids=ids),
        ]
        items = [item(n, now, lot=lot, model=MODEL.digest, sample_id=IDS[n]) for n in rows]
        for each in items:
            if (status := STATUS[each["sequence"]]) != "ok":
                each |= {"status": str(status), "route": "fail_safe", "outlet": 0}
            if status == "late":
                each |= {"grade": None, "predictions": []}
        sorter.append(decided(items))
    folder = make_archive(tmp_path_factory.mktemp("it's [a] lot=7") / "archive", instrument, sorter)
    import_sheet(folder, "sample_id,haugh\ns10,61\ns11,62\ns50,56\n")
    return folder


@pytest.fixture(scope="module")
def ask(folder):
    with open_archive(folder) as opened:
        yield lambda query: opened.sql(query).fetchall()


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "archive")


def percent(mask, among):
    return round(100 * (mask & among).sum() / among.sum(), 1)


PREDICTED = STATUS != "late"
AT_680 = np.array([np.interp(680, NM, row) for row in REFLECTANCE])
ANSWERS = [
    [
        (lot, grade, (OK & (lot == LOTS) & (grade == GRADE)).sum(), share)
        for lot in ("L1", "L2")
        for grade in ("A", "AA", "B")
        for share in [percent(grade == GRADE, OK & (lot == LOTS))]
    ],
    [("1", "late", 2), ("1", "outlier", 1)],
    [(40, 69.5, 1.5), (40, round(HAUGH[40:][PREDICTED[40:]].mean(), 2), 1.5)],
    [("Hill", 40, 69.5), ("<b>Dale", 37, 68)],
    [
        (IDS[n], *((HAUGH[n], GRADE[n]) if PREDICTED[n] else (None, None)), STATUS[n], *rest)
        for n in range(N - 1, N - 21, -1)
        for rest in [(int(OK[n]), True, MODEL.digest, RULES)]
    ],
    [(MODEL.digest, "haugh", 3, round(2 / 3, 3), round(6**0.5, 3), 0.67)],
    [(g, (OK & (g == GRADE)).sum(), AT_680[OK & (g == GRADE)].mean()) for g in ("A", "AA", "B")],
    list(zip(NM, REFLECTANCE[40:].mean(axis=0), REFLECTANCE[40:].std(axis=0, ddof=1), strict=True)),
    [(AXIS.digest, 100), (AXIS.digest, 90)],
    [
        (lot, "haugh", among.sum(), percent(HAUGH >= 75, among), percent(HAUGH >= 78, among))
        for lot in ("L1", "L2")
        for among in [PREDICTED & (lot == LOTS)]
    ],
]


@pytest.mark.parametrize(("example", "expected"), list(zip(EXAMPLES, ANSWERS, strict=True)))
def test_the_ten_questions_of_the_docs(ask, example, expected):
    found = [tuple(v for v in row if not hasattr(v, "tzinfo")) for row in ask(example.sql)]
    assert found == [pytest.approx(row, abs=1e-4) for row in expected]
    page = (ROOT / "docs/questions.md").read_text()
    assert f"{example.title}\n\n```sql\n{example.sql}\n```" in page


def test_wavelengths_need_no_index_arithmetic(ask):
    columns = [f"at_nm(corrected, axis, {nm})" for nm in (600, 612.5, 800, 599, 801)]
    columns += ["mean_nm(corrected, axis, 640, 750)", "at_wavenumber(corrected, axis, 12500)"]
    [found] = ask(f"SELECT {', '.join(columns)} FROM spectra WHERE sequence = 45")
    row = REFLECTANCE[45]
    between = np.interp(612.5, NM, row)
    assert found == pytest.approx((row[0], between, row[4], None, None, row[1:4].mean(), row[4]))


def test_each_spectrum_is_read_on_its_own_axis(tmp_path):
    infrared = Axis(positions=[10_000, 12_500, 20_000], unit="cm-1")
    records = [record(Kind.AXIS, axis) for axis in (AXIS, infrared)]
    records += [raw([0], [[1, 2, 3, 4, 5]], AXIS), raw([1], [[10, 20, 30]], infrared)]
    with open_archive(make_archive(tmp_path, records)) as opened:
        query = "SELECT at_nm(intensities, axis, 800), corrected FROM spectra ORDER BY sequence"
        assert opened.sql(query).fetchall() == [(5, None), (20, [10, 20, 30])]
    with pytest.raises(InputError, match="several axes"):
        read_spectra(tmp_path)
    assert read_spectra(tmp_path, f"axis = '{infrared.digest}'").unit == "cm-1"


def test_what_is_recorded_at_each_start_shows_once(ask):
    assert ask("SELECT file, manifest.quantity ->> '$' FROM models") == [
        (MODEL.to_bytes(), "reflectance")
    ]
    assert ask("SELECT count(*) FROM axes UNION ALL SELECT count(*) FROM References") == [
        (1,),
        (2,),
    ]


def test_every_question_has_an_answer_in_an_empty_archive(tmp_path):
    with open_archive(make_archive(tmp_path)) as opened:
        assert [opened.rows(example.sql) for example in EXAMPLES] == [[]] * 10


def test_a_condition_on_the_day_opens_no_other_days_files(tmp_path):
    make_archive(tmp_path, sorter=[decided([item(n, NOON + n * DAY)]) for n in range(3)])
    max(tmp_path.glob("sealed/items/*/*/*")).write_bytes(b"damaged")
    query = "SELECT time::DATE AS day, count(*) FROM items WHERE file_day = ? GROUP BY day"
    with open_archive(tmp_path) as opened:
        assert opened.sql(query, [day := date(2024, 10, 5)]).fetchall() == [(day, 1)]


@pytest.mark.filterwarnings("error")
def test_a_notebook_gets_a_data_frame(folder):
    frame = open_archive(folder).sql("FROM items WHERE lot = ? ORDER BY time", ["L2"]).df()
    assert frame.sample_id.tolist() == IDS[40:]


def test_pandas_reads_the_sealed_files(copy):
    items = pd.read_parquet(copy / "sealed/items").sort_values("sequence")
    assert items.sample_id.tolist() == IDS
    assert set(items.line) == {"test"}
    assert np.stack(pd.read_parquet(copy / "sealed/spectra").intensities).shape == (N, 5)


def test_sql_prints_csv_and_json_in_which_text_stays_text(folder):
    query = """SELECT sample_id, -value AS v, time, [1, 2] AS v, 'a,"b' AS t, NULL AS gap,
        sum(2) OVER () AS total, 'nan'::DOUBLE AS nan FROM items WHERE sequence = 0"""
    result = spectraline("sql", query, "--archive", folder, "--format", "csv")
    assert not result.stderr
    assert list(csv.reader(io.StringIO(result.stdout))) == [
        ["sample_id", "v", "time", "v_", "t", "gap", "total", "nan"],
        ["'=1+1", "-50", "2024-10-04 12:00:00.000000", "[1,2]", 'a,"b', "", "2", ""],
    ]
    [row] = json.loads(spectraline("sql", "--archive", folder, "--format=json", input=query).stdout)
    time = "2024-10-04T12:00:00.000000Z"
    assert list(row.values()) == ["=1+1", -50, time, [1, 2], 'a,"b', None, 2, None]


def test_the_prompt_survives_a_mistake(folder):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b'FROM items WHERE grade = "A";\n')
    os.write(keyboard, b"FROM eggs;\nSELECT count(*) * 1001\nFROM items;\nquit\n")
    command = [*SPECTRALINE, "sql", "--archive", folder]
    result = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert "The views are: items" in result.stderr
    assert "'single' quotes" in result.stderr
    assert "80080" in result.stdout


def test_a_folder_that_is_no_archive_or_a_newer_one_is_refused(copy):
    with pytest.raises(InputError, match="no archive in"):
        open_archive(copy.parent)
    (copy / "spectraline-archive.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="upgrade"):
        open_archive(copy)


def test_a_safe_query_answers_up_to_its_row_limit(folder):
    query = "SELECT sequence, at_nm(intensities, axis, 600) > 0 AS lit FROM spectra ORDER BY 1"
    assert safe_query(folder, query, 2) == (["sequence", "lit"], [[0, True], [1, True]], True)


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("COPY items TO '{}/sealed/copy.csv'", "Only one SELECT"),
        ("SELECT 1; SELECT 2", "Only one SELECT"),
        ("SELECT (FROM read_text('{}/../lab.csv'))", "Only one SELECT"),
        ("FROM '{}/sealed/../../lab.csv'", "The query failed"),
        ("SELECT sum(range) FROM range(10_000_000_000_000)", "took over 2 s"),
    ],
)
def test_a_safe_query_only_reads_the_archive_for_a_while(copy, query, complaint):
    (copy.parent / "lab.csv").write_text("private\n1\n")
    before = set(copy.parent.rglob("*"))
    with pytest.raises(InputError, match=complaint):
        safe_query(copy, query.format(copy), timeout_s=2 if "took" in complaint else 120)
    assert set(copy.parent.rglob("*")) == before


def test_everything_about_one_item(folder):
    found = archives.describe_item(folder, "s50")
    assert (found["item"]["sequence"], found["item"]["grade"]) == (50, "A")
    assert found["predictions"][0]["low"] == 57
    assert found["spectrum"]["corrected"] == pytest.approx(REFLECTANCE[50])
    assert found["reference"]["white_exposure"] == {"integration_ms": 5}
    assert found["model"]["manifest"]["grades"] == RULES
    assert found["lot"]["attributes"] == {"supplier": "<b>Dale"}
    assert found["lab"][0]["value"] == 56
    assert archives.describe_item(folder, stream=STREAM, sequence=N) is None


def test_lab_values_become_columns_and_a_later_import_corrects_them(copy):
    sheet = "Sample ID;Haugh;shell\nS10;65,5;brown\n7;70;white\ns1;1;\nnobody;2;\n"
    done = import_sheet(copy, sheet)
    assert (done.items, done.replaced) == (2, 1)
    assert "s1, nobody" in done.notes[-1]
    spectra = read_spectra(copy, "lot = 'L1' AND sequence < 12")
    assert (spectra.quantity, spectra.ids) == ("reflectance", IDS[:12])
    np.testing.assert_allclose(spectra.values, REFLECTANCE[:12], rtol=1e-6)
    gap = [np.nan]
    np.testing.assert_equal(spectra.column("haugh"), [*gap * 2, 70, *gap * 7, 65.5, 62])
    assert spectra.column("shell")[[0, 2, 10]].tolist() == ["", "white", "brown"]


def test_a_word_among_decimal_commas_is_told_and_changes_no_number(copy):
    done = import_sheet(copy, "id;salt\ns3;1,234\ns4;<0,1\ns5;2,5\n")
    assert "salt has text among its numbers: '<0,1'" in done.notes[0]
    with open_archive(copy) as opened:
        found = opened.sql("SELECT value FROM lab WHERE target = 'salt' ORDER BY sequence")
        assert found.fetchall() == [(1.234,), (None,), (2.5,)]


def test_an_id_that_two_lots_share_is_not_guessed(tmp_path):
    items = [item(n, sample_id="1", lot=lot) for n, lot in enumerate(["L1", "L2", "L2"])]
    folder = make_archive(tmp_path / "archive", sorter=[decided(items)])
    with pytest.raises(InputError, match=r"lot L1 .* lot L2 .* --where"):
        import_sheet(folder, "sample_id,fat\n1,3.5\n")
    assert import_sheet(folder, "sample_id,fat\n1,3.5\n", "lot = 'L2'").items == 2


def test_from_collected_spectra_and_a_lab_sheet_to_a_first_model(copy, tmp_path):
    rows = "".join(f"s{n},{10 * REFLECTANCE[n, 2]}\n" for n in range(3, 70))
    (sheet := tmp_path / "fat.csv").write_text(f"sample_id,fat\n{rows}")
    assert "to 67 items" in spectraline("lab", "import", sheet, "--archive", copy).stdout
    options = "--target", "fat", "--recipe", "pls", "--where", "lot = 'L1'"
    spectraline("train", copy, *options, "-o", tmp_path / "fat.model")
    predicted = Model.load(tmp_path / "fat.model").predict(read_spectra(copy, "lot = 'L2'"))
    np.testing.assert_allclose(predicted.targets["fat"].value, 10 * REFLECTANCE[40:, 2], atol=0.05)


def test_regrade_counts_the_moves_and_leaves_the_record(copy, tmp_path):
    make_model(offset=5).save(model := tmp_path / "new.model")
    before = {path: path.read_bytes() for path in copy.rglob("*.parquet")}
    options = "--archive", copy, "--json", "-o", tmp_path / "items.csv"
    summary = json.loads(spectraline("regrade", model, *options).stdout)
    new = np.select([HAUGH >= 67, HAUGH >= 55], ["AA", "A"], "B")
    assert summary["after"] == {grade: (new == grade).sum() for grade in ("A", "AA", "B")}
    assert summary["changed"] == (OK & (new != GRADE)).sum() + 1
    assert {"before": "late", "after": "AA", "items": 2} in summary["moves"]
    items = pd.read_csv(tmp_path / "items.csv").sort_values("sequence")
    np.testing.assert_allclose(items.haugh, HAUGH + 5.25, rtol=1e-5)
    assert {path: path.read_bytes() for path in copy.rglob("*.parquet")} == before


def test_regrade_refuses_a_model_that_fits_nothing(folder, tmp_path):
    MODEL.derive("moved", axis=NM + 500, bands=NM + 500).save(model := tmp_path / "far.model")
    assert "cover 600 to 800" in spectraline("regrade", model, "--archive", folder, status=2).stderr


def test_the_lot_report(folder, tmp_path):
    page, table = tmp_path / "lot.html", tmp_path / "lot.csv"
    spectraline("report", "L2", "--archive", folder, "-o", page, "-o", table)
    facts = {tuple(row[:3]): row[3] for row in csv.reader(table.read_text().splitlines())}
    assert facts["grade", "AA", "items"] == "15"
    assert facts["reject", "late", "percent"] == "5.0"
    assert facts["target", "haugh", "median"] == "68.0"
    assert facts["model", MODEL.digest, "grades"] == RULES
    assert sum(int(n) for key, n in facts.items() if key[0] == "distribution") == 37
    assert [n for key, n in facts.items() if key[::2] == ("reference", "items")] == ["40"]
    assert "&lt;b&gt;Dale" in page.read_text()
    with pytest.raises(InputError, match="latest lots are: L2, L1"):
        archives.lot_report(folder, "L3' OR true --")
