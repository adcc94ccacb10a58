"""The archiver as a real process, behind a real broker."""

import json
import math
import os
import resource
import subprocess

import numpy as np
import pytest

from spectraline_data.archive import bucket, open_archive
from spectraline_data.formats import read
from spectraline_nodes.bus import Bus
from spectraline_nodes.spool.frames import Kind
from spectraline_schemas import topics
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import read_line
from spectraline_schemas.line.archive import S3
from spectraline_schemas.messages.context import Axis
from spectraline_schemas.messages.records import Event, Extra
from tests.support import archives
from tests.support.archives import DAY, INSTRUMENT, NOON, SORTER, STREAM, decided, item, raw, record
from tests.support.buckets import KEYS, Relay, seaweedfs
from tests.support.commands import SPECTRALINE, spectraline
from tests.support.lines import mosquitto, node, process, write_line

AXIS = Axis(positions=[500, 600, 700], quantity="reflectance")


class Sender:
    """Plays the spools' side."""

    def __init__(self, line_file):
        self.line_file, self.archive = line_file, line_file.parent / "archive"
        self.bus, self.receipts, self.alarms = Bus(read_line(line_file)), {}, {}
        self.bus.subscribe(topics.RECEIPT, self._note)
        self.bus.subscribe(topics.STATUS, lambda d: setattr(self, "alarms", d.message.alarms))

    def _note(self, delivery):
        self.receipts[delivery.message.spool] = delivery.message

    def send(self, spool, first, records=(), oldest=0):
        shipment = archives.shipment(spool, first, records, oldest)
        self.bus.publish(topics.SHIPMENT, shipment, lane="1", node="sorter")

    def ask(self, spool, until=lambda receipt: True, oldest=0):
        self.receipts.pop(spool, None)
        for _ in range(1200):
            self.send(spool, oldest, oldest=oldest)
            self.bus.run_until(lambda: False, 0.05)
            if spool in self.receipts and until(self.receipts[spool]):
                return self.receipts[spool]
        raise AssertionError(f"The last receipt was {self.receipts.get(spool)}")

    def sql(self, query):
        result = spectraline("sql", query, "--archive", self.archive, "--format", "json")
        return [tuple(row.values()) for row in json.loads(result.stdout)]


@pytest.fixture
def sender(tmp_path):
    with mosquitto(tmp_path) as broker:
        sender = Sender(write_line(tmp_path, broker=broker))
        yield sender
        sender.bus.close()


def test_records_are_accepted_in_order_once_and_sealed_at_the_end(sender):
    records = [decided([item(n)]) for n in range(6)]
    with node("archiver", sender.line_file):
        assert sender.ask(SORTER).received == 0
        sender.send(SORTER, 0, records[:2])
        sender.send(SORTER, 4, records[4:])
        sender.send(SORTER, 0, records[:2])
        sender.send(SORTER, 1, records[1:3])
        sender.send(INSTRUMENT, 7, [record(Kind.AXIS, AXIS), raw([0], np.ones((1, 3)), AXIS)], 7)
        extra = Extra(stream=STREAM, sequence=1, weight_g=61.5)
        sender.bus.publish(topics.EXTRA, extra, lane="1", name="scale")
        sender.bus.publish(topics.EVENT, Event(time_ns=0, node="monitor", kind="drift", text="!"))
        assert sender.ask(SORTER, lambda receipt: receipt.stored >= 3).received == 3
        sender.ask(INSTRUMENT, lambda receipt: receipt.stored == 9)
        assert sender.sql("SELECT sequence, value FROM items") == [(0, 50), (1, 51), (2, 52)]
        (elsewhere := sender.archive.with_name("elsewhere")).mkdir()
        on_no_broker = write_line(elsewhere, archive=sender.archive)
        second = spectraline("node", "archiver", on_no_broker, status=2)
        assert "Another archiver" in second.stderr
    assert not list(sender.archive.glob("recent/**/*.parquet"))
    assert sender.sql(
        """SELECT corrected, name, data.weight_g::DOUBLE, kind, (SELECT count(*) FROM references)
        FROM spectra, extras, events"""
    ) == [([1, 1, 1], "scale", 61.5, "drift", 0)]


def test_a_killed_archiver_finds_its_position_again(sender):
    records = [decided([item(n)]) for n in range(4)]
    with node("archiver", sender.line_file) as archiver:
        sender.ask(SORTER)
        sender.send(SORTER, 0, records[:3])
        sender.ask(SORTER, lambda receipt: receipt.stored == 3)
        archiver.kill()
    with node("archiver", sender.line_file):
        assert sender.ask(SORTER).stored == 3
        sender.send(SORTER, 0, records)
        sender.ask(SORTER, lambda receipt: receipt.stored == 4)
    assert sender.sql("SELECT sequence FROM items ORDER BY 1") == [(0,), (1,), (2,), (3,)]


def test_a_disk_that_refuses_is_an_alarm_and_nothing_is_acknowledged(sender):
    with process(
        *SPECTRALINE, "node", "archiver", sender.line_file, stderr=subprocess.DEVNULL
    ) as archiver:
        sender.ask(SORTER)
        unlimited = resource.prlimit(archiver.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(archiver.pid, resource.RLIMIT_FSIZE, (100, unlimited[1]))
        sender.send(SORTER, 0, [decided([item(0)])])
        sender.ask(SORTER, lambda receipt: receipt.busy and "writing" in sender.alarms)
        sender.send(SORTER, 1, [decided([item(1)])])
        receipt = sender.ask(SORTER)
        assert (receipt.received, receipt.stored) == (1, 0)
        resource.prlimit(archiver.pid, resource.RLIMIT_FSIZE, unlimited)
        sender.ask(
            SORTER, lambda r: r.stored == 1 and not r.busy and "writing" not in sender.alarms
        )
    assert sender.sql("SELECT sequence FROM items") == [(0,)]


def test_records_wait_while_the_archive_is_moved_away(sender):
    away = sender.archive.with_name("away")
    with node("archiver", sender.line_file, stderr=subprocess.DEVNULL):
        sender.ask(SORTER)
        sender.send(SORTER, 0, [decided([item(0)])])
        sender.ask(SORTER, lambda receipt: receipt.stored == 1)
        sender.archive.rename(away)
        sender.send(SORTER, 1, [decided([item(1)])])
        receipt = sender.ask(SORTER, lambda receipt: receipt.busy and "writing" in sender.alarms)
        assert "has gone" in sender.alarms["writing"]
        assert (receipt.stored, sender.archive.exists()) == (1, False)
        away.rename(sender.archive)
        sender.ask(SORTER, lambda receipt: receipt.stored == 2)
    assert sender.sql("SELECT sequence FROM items ORDER BY 1") == [(0,), (1,)]


def test_the_s3_client_is_given_everything_and_looks_nothing_up(monkeypatch):
    made = []
    monkeypatch.setattr(os, "environ", KEYS | {"AWS_EC2_METADATA_DISABLED": "false"})
    monkeypatch.setattr(
        bucket.fs, "S3FileSystem", lambda **options: made.append(options | os.environ)
    )
    settings = S3(url="s3://plant", endpoint="http://127.0.0.1:9000")
    bucket.Bucket(settings)
    assert made[0]["AWS_EC2_METADATA_DISABLED"] == "true"
    assert all(made[0][name] for name in ("access_key", "secret_key", "region"))
    del os.environ["AWS_ACCESS_KEY_ID"]
    with pytest.raises(InputError, match="Set AWS_ACCESS_KEY_ID"):
        bucket.Bucket(settings)
    assert len(made) == 1


def test_sealed_files_reach_the_bucket_through_an_outage(sender, tmp_path, monkeypatch):
    for name, value in (KEYS | {"AWS_EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AWS_SESSION_TOKEN", raising=False)
    url = "s3://plant/hall 2"

    def remote(query):
        with open_archive(url) as opened:
            return opened.sql(query).fetchall()

    def spectrum(n):
        return raw([n], np.full((1, 3), n), AXIS, NOON + n * DAY)

    def local_days():
        return len(list(sender.archive.glob("sealed/spectra/*/*/*.parquet")))

    first = [record(Kind.AXIS, AXIS), *map(spectrum, range(3))]
    archives.make_archive(sender.archive, first, [decided([item(0)])])
    with seaweedfs(tmp_path) as endpoint, Relay(endpoint) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
        s3 = {"url": url, "endpoint": relay.endpoint}
        write_line(tmp_path, broker=sender.bus.line.broker, s3=s3, keep_spectra_days=1)
        relay.cut_after(12_000)
        with node("archiver", sender.line_file):
            sender.ask(SORTER, lambda _: "s3" in sender.alarms)
            assert KEYS["AWS_SECRET_ACCESS_KEY"] not in sender.alarms["s3"]
            sender.send(SORTER, 1, [decided([item(1)])])
            sender.ask(SORTER, lambda receipt: receipt.stored == 2)
            assert local_days() == 3, "Retention must wait for the upload"
            relay.cut_after(math.inf)
            sender.ask(SORTER, lambda _: "s3" not in sender.alarms and local_days() == 2)
        assert remote("SELECT line, sequence FROM items ORDER BY 2") == [("test", 0), ("test", 1)]
        query = "SELECT sum(at_nm(corrected, axis, 650)) AS total, count(*) AS n FROM spectra"
        result = spectraline("sql", query, "--archive", url, "--format", "csv")
        assert result.stdout.split() == ["total,n", "3,3"]
        assert read(url, where="sequence > 0").values.tolist() == [[1, 1, 1], [2, 2, 2]]
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        with pytest.raises(InputError, match="keys are right"):
            remote("FROM items")
