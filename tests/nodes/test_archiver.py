"""The archiver as a real process, behind a real broker."""

import json

import numpy as np
import pytest

from spectraline_nodes.bus import Bus
from spectraline_nodes.spool.frames import Kind
from spectraline_schemas import topics
from spectraline_schemas.line import read_line
from spectraline_schemas.messages.context import Axis
from spectraline_schemas.messages.records import Event, Extra
from tests.support import archives
from tests.support.archives import INSTRUMENT, SORTER, STREAM, decided, item, raw, record
from tests.support.commands import spectraline
from tests.support.lines import mosquitto, node, write_line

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
        second = spectraline("node", "archiver", sender.line_file, status=2)
        assert "Another archiver" in second.stderr
    assert not list(sender.archive.glob("recent/**/*.parquet"))
    assert sender.sql(
        """SELECT corrected, name, data.weight_g::DOUBLE, kind, (SELECT count(*) FROM references)
        FROM spectra, extras, events"""
    ) == [([1, 1, 1], "scale", 61.5, "drift", 0)]
