"""The `folder` instrument."""

import time

import numpy as np
import pytest

from spectraline_data.formats import read
from spectraline_nodes.instrument.drivers import folder
from spectraline_schemas.errors import InputError
from tests.support.benches import Bench
from tests.support.cubes import save_cube
from tests.support.lines import wait_for

BANDS = range(900, 940)


def scan(level):
    return "".join(f"{nm},{level + nm / 10_000:.4f}\n" for nm in BANDS)


def table(*levels):
    rows = [f"egg{n}," + ",".join(str(n + nm / 10_000) for nm in BANDS) for n in levels]
    return "\n".join(["sample_id," + ",".join(map(str, BANDS)), *rows, ""])


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "scans").mkdir()
    return tmp_path / "scans"


@pytest.fixture
def start(tmp_path, scans, monkeypatch):
    def start(sorter="log", usual_gap_s=60, **settings):
        monkeypatch.setattr(folder, "USUAL_GAP_S", usual_gap_s)  # A loaded machine is no fault.
        usual = {"kind": "folder", "path": "scans", "settle_ms": 20, "patience_s": 60}
        bench = Bench(tmp_path, usual | settings, kind=sorter, travel_ms=100)
        bench.driver.open()
        return bench

    return start


def items(bench, count=1, spool=True):
    found = []
    wait_for(lambda: found.extend(bench.driver.read()) or len(found) >= count)
    if spool:
        bench.driver.spooled(found)
    return found


def stays_quiet(bench):
    end_s = time.monotonic() + 0.2
    wait_for(
        lambda: (bench.driver.read() and pytest.fail("took a file")) or time.monotonic() > end_s
    )
    return True


def test_files_are_taken_once_and_left_in_place(start, scans):
    bench = start(quantity="reflectance", pattern="*.CSV")
    (scans / "monday").mkdir()
    for name in ("monday/egg1.csv", ".egg2.csv", "egg3.csv.tmp", "notes.txt"):
        (scans / name).write_text(scan(1))
    (reading,) = items(bench)
    assert (reading.sample_id, reading.status) == ("egg1", "ok")
    assert (reading.axis.positions, reading.axis.quantity) == (list(BANDS), "reflectance")
    assert reading.values == pytest.approx(1 + np.array(BANDS) / 10_000)
    assert stays_quiet(bench)
    assert stays_quiet(start(pattern="*.csv"))
    assert (scans / "monday/egg1.csv").read_text() == scan(1)


def test_files_stay_taken_when_their_folder_moves(start, scans):
    (scans / "egg.csv").write_text(scan(1))
    items(start())
    scans.rename(scans.with_name("moved"))
    assert stays_quiet(start(path="moved"))


def test_a_file_that_goes_is_not_kept_in_memory_nor_taken_again_if_it_returns(start, scans):
    bench = start()
    (scans / "egg.csv").write_text(scan(1))
    items(bench)
    away = (scans / "egg.csv").rename(scans.with_name("egg.csv"))
    wait_for(lambda: stays_quiet(bench) and not bench.driver._taken)
    away.rename(scans / "egg.csv")
    assert stays_quiet(bench)


def test_the_line_s_own_archive_is_not_watched(start, tmp_path):
    bench = start(path=".", pattern="*.csv")
    (tmp_path / "archive").mkdir()
    (tmp_path / "archive/egg.csv").write_text(scan(1))
    assert stays_quiet(bench)


def test_a_header_and_its_data_are_one_item(start, scans):
    bench = start()
    save_cube(scans / "egg.hdr", np.ones((1, 1, len(BANDS)), np.float32), BANDS)
    assert len(items(bench)) == 1
    assert stays_quiet(bench)


def test_a_file_that_is_open_for_writing_is_left_alone(start, scans):
    bench, text = start(), scan(2)
    with (scans / "egg.csv").open("w") as file:
        print(text[: len(text) // 2], end="", file=file, flush=True)
        assert stays_quiet(bench)
        file.write(text[len(text) // 2 :])
    assert len(items(bench)[0].values) == len(BANDS)


@pytest.mark.parametrize("cut", [0, 6, 220, -3])
def test_a_file_written_in_pieces_is_taken_whole(start, scans, cut):
    bench, text = start(), scan(2)
    (scans / "first.csv").write_text(scan(1))
    items(bench)
    (scans / "egg.csv").write_text(text[:cut])
    assert stays_quiet(bench)
    (scans / "egg.csv").write_text(text)
    assert items(bench)[0].values == pytest.approx(2 + np.array(BANDS) / 10_000)


@pytest.mark.parametrize("text", ["nothing here\n", scan(2)[:220]], ids=["prose", "cut short"])
def test_a_file_that_stays_bad_fails_safe_with_an_alarm(start, scans, text):
    bench = start(patience_s=0.1)
    (scans / "first.csv").write_text(scan(1))
    items(bench)
    (scans / "egg.csv").write_text(text)
    (reading,) = items(bench)
    assert (reading.sample_id, reading.status, reading.values) == ("egg", "invalid", None)
    assert "egg.csv" in bench.alarms["bad_file"]


def test_a_growing_file_gives_its_new_rows_and_an_overwritten_one_all(start, scans):
    bench = start()
    for levels, new in (((1, 2), [1, 2]), ((1, 2, 3), [3]), ((4, 5), [4, 5])):
        (scans / "day.csv").write_text(table(*levels))
        assert [item.sample_id for item in items(bench)] == [f"egg{n}" for n in new]


def test_a_file_not_yet_spooled_is_archived_after_a_restart_but_moves_no_gate(start, scans):
    bench = start()
    (scans / "egg.csv").write_text(scan(1))
    items(bench, spool=False)
    (reading,) = items(start())
    assert (reading.status, len(reading.values)) == ("late", len(BANDS))


def test_a_file_that_came_while_the_node_stood_still_moves_no_gate(start, scans):
    bench = start(usual_gap_s=0)
    (scans / "egg.csv").write_text(scan(1))
    time.sleep(0.2)
    (reading,) = items(bench)
    assert (reading.status, len(reading.values)) == ("unsynced", len(BANDS))
    assert "unwatched" in bench.alarms["untimed"]


@pytest.mark.parametrize(("sorter", "together"), [("flap", "unsynced"), ("log", "ok")])
def test_items_that_appear_together_move_no_gate(start, scans, sorter, together):
    bench = start(sorter)
    for files, statuses in [
        ({"a.csv": table(1), "b.csv": table(2)}, [together] * 2),
        ({"c.csv": table(3, 4)}, [together] * 2),
        ({"c.csv": table(3, 4, 5)}, ["ok"]),
    ]:
        for name, text in files.items():
            (scans / name).write_text(text)
        assert [item.status for item in items(bench, len(statuses))] == statuses


def test_a_missing_folder_or_too_short_a_travel_is_explained(start):
    with pytest.raises(InputError, match=r"Cannot watch .*elsewhere"):
        start(path="elsewhere")
    with pytest.raises(InputError, match="Raise travel_ms"):
        start(settle_ms=500)


@pytest.mark.parametrize("pattern", ["*.spc", "*.0", "*.[Rr][Aa][Ww]8"])
def test_vendors_binary_files_are_taken_whole(start, scans, shared, pattern):
    source = min((shared / "formats").rglob(pattern))
    bench, data = start(), source.read_bytes()
    (scans / source.name).write_bytes(data[: len(data) // 2])
    assert stays_quiet(bench)
    (scans / source.name).write_bytes(data)
    assert items(bench)[0].values == pytest.approx(read(source).values[0])
