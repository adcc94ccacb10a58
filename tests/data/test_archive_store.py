"""Writing the archive: crashes, sealing beside readers, damage and retention."""

import os
import random
import threading
import time
from contextlib import suppress

import duckdb
import numpy as np
import pytest

from spectraline_data.archive import layout, open_archive, parquet, retention
from spectraline_data.archive import store as stores
from spectraline_data.archive.lab import import_lab
from spectraline_data.archive.store import Store
from spectraline_data.formats.lab import read_lab
from spectraline_nodes.archiver.intake import Intake
from spectraline_nodes.spool.frames import Kind, Record
from spectraline_schemas.messages.context import Axis, ModelFile
from spectraline_schemas.messages.records import Event
from tests.support.archives import (
    DAY,
    INSTRUMENT,
    NOON,
    SORTER,
    decided,
    item,
    make_archive,
    put,
    raw,
    record,
    shipment,
)

AXIS = Axis(positions=[500, 600, 700])


def column(folder, query):
    with open_archive(folder) as opened:
        return [row[0] for row in opened.sql(query).fetchall()]


class Crash(BaseException):
    pass


@pytest.mark.parametrize("seed", range(6))
def test_a_crash_between_any_two_files_loses_and_repeats_nothing(tmp_path, monkeypatch, seed):
    chance, records, kinds = random.Random(seed), [], []
    for n in range(60):
        now = NOON + chance.choice([n // 20] * 9 + [0]) * DAY  # The clock sometimes jumps back.
        choices = {
            "spectra": raw([n], np.ones((1, 3)), AXIS, now),
            "events": record(Kind.EVENT, Event(time_ns=0, node="", kind="note", text=str(n)), now),
            "set_aside": Record(Kind.RAW, now, b"{}"),
            "private": Record(Kind.PRIVATE, now, b""),
        }
        kinds += chance.choices(list(choices), [5, 2, 1, 1])
        records.append(choices[kinds[-1]])

    def write_and_maybe_crash(*arguments, write=parquet.write, **options):
        write(*arguments, **options)
        if chance.random() < 0.2:
            raise Crash

    monkeypatch.setattr(parquet, "write", write_and_maybe_crash)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(stores, "MAX_RECENT", 2)
    monkeypatch.setattr(stores, "DIRECT_BYTES", 1000)
    forgotten, closed = 0, False
    while not closed:
        with suppress(Crash):
            store = Store(tmp_path, "test")
            intake = Intake(INSTRUMENT, store.positions().get(INSTRUMENT, 0), store.write)
            intake.skip_to(forgotten)
            while intake.received < len(records):
                first = max(forgotten, intake.received - chance.randrange(3))
                end = intake.received + chance.randint(1, 8)
                intake.accept(shipment(INSTRUMENT, first, records[first:end]), "1")
                intake.flush()
                forgotten = chance.choice([forgotten, intake.received])
                store.tidy()
            store.close()
            closed = True

    def numbers(kind):
        return [n for n in range(len(kinds)) if kinds[n] == kind]

    assert not list(tmp_path.glob("recent/**/*.parquet"))
    files = f"'{tmp_path}/sealed/spectra/**/*.parquet'"
    plain = duckdb.sql(f"SELECT sequence FROM {files} ORDER BY 1").fetchall()
    assert [row[0] for row in plain] == numbers("spectra")
    notes = "SELECT text::INT FROM events WHERE kind = 'note' ORDER BY 1"
    complaints = "SELECT details.record::INT FROM events WHERE kind = 'set_aside' ORDER BY 1"
    assert column(tmp_path, notes) == numbers("events")
    assert column(tmp_path, complaints) == numbers("set_aside")
    assert column(tmp_path, "SELECT record FROM set_aside ORDER BY 1") == numbers("set_aside")


def test_stored_advances_only_when_a_load_is_written():
    loads = []
    intake = Intake(SORTER, 5, loads.append)
    days = [decided([item(n, NOON + n // 2 * DAY)]) for n in range(4)]
    intake.accept(shipment(SORTER, 5, days), "1")
    intake.flush()
    assert [(load.day, load.first, load.end) for load in loads] == [
        ("2024-10-04", 5, 7),
        ("2024-10-05", 7, 9),
    ]
    for stored in (5, 7):
        assert (intake.received, intake.stored) == (9, stored)
        intake.written()
    assert intake.stored == 9


def test_damage_is_set_aside_and_the_rest_is_kept(tmp_path):
    store = Store(tmp_path, "test")
    intake = Intake(SORTER, 0, store.write)
    odd = [Record(99, NOON, b"?"), record(Kind.MODEL, ModelFile(body=b"no zip"))]
    damaged = shipment(SORTER, 0, [*odd, *(decided([item(n)]) for n in range(3))])
    damaged.body = damaged.body.replace(b'"s0"', b'"sX"')[:-9]
    intake.accept(damaged, "1")
    intake.accept(shipment(SORTER, 5, [decided([item(3)])]), "1")
    intake.flush()
    assert column(tmp_path, "SELECT sequence FROM items") == [1, 3]
    assert column(tmp_path, "SELECT record FROM set_aside") == [0, 2, 4]
    assert column(tmp_path, "SELECT file FROM models") == [b"no zip"]


def test_queries_see_each_row_once_while_files_are_sealed(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "MAX_RECENT", 5)
    monkeypatch.setattr(stores, "GRACE_S", 0)
    store, written = Store(tmp_path, "test"), [0]

    def write():
        for n in range(150):
            put(store, SORTER, [decided([item(n)])], n)
            written[0] = n + 1
            store.tidy()
            time.sleep(0.005)
        store.close()

    query = "SELECT count(*), count(DISTINCT sequence), coalesce(max(sequence) + 1, 0) FROM items"
    with open_archive(tmp_path) as opened:
        (writer := threading.Thread(target=write)).start()
        while writer.is_alive():
            at_least = written[0]
            [(rows, distinct, end)] = opened.sql(query).fetchall()
            assert rows == distinct == end >= at_least
        assert opened.sql(query).fetchall() == [(150, 150, 150)]


def test_lines_share_a_folder(tmp_path):
    make_archive(tmp_path, sorter=[decided([item(0)])], line="007")
    make_archive(tmp_path, sorter=[decided([item(1)])], line="œufs")
    assert column(tmp_path, "SELECT line FROM items ORDER BY sequence") == ["007", "œufs"]


@pytest.mark.parametrize(
    ("days_later", "kept"),
    [(0, [1, 4, 5, 6, 7, 8, 9]), (9999, [1, 4, 5, 6, 7, 8, 9]), (-1, [1, *range(2, 10)])],
)
def test_retention_keeps_decisions_and_what_has_lab_values(tmp_path, monkeypatch, days_later, kept):
    """Five days of two items each. Today and the two days before it stay, whatever the clock."""
    days = [(range(2 * day, 2 * day + 2), NOON + day * DAY) for day in range(5)]
    spectra = [raw(rows, np.ones((2, 3)), AXIS, now) for rows, now in days]
    make_archive(tmp_path, spectra, [decided([item(n, now) for n in rows]) for rows, now in days])
    (tmp_path / "lab.csv").write_text("sample_id,fat\ns1,3\n")
    with open_archive(tmp_path) as opened:
        import_lab(opened, read_lab(tmp_path / "lab.csv"))
    monkeypatch.setattr(time, "time_ns", lambda: NOON + (4 + days_later) * DAY)
    assert retention.expire(tmp_path, "test", "spectra", 2, lambda _: False) == 0
    assert retention.expire(tmp_path, "test", "spectra", 2, lambda _: True) == 10 - len(kept)
    assert column(tmp_path, "SELECT sequence FROM spectra ORDER BY 1") == kept
    assert column(tmp_path, "SELECT count(*) FROM items") == [10]
    assert len(layout.parts(tmp_path, "sealed", "spectra")) == len({n // 2 for n in kept})
