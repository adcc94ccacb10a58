"""The archiver node."""

import secrets
import time
from collections import defaultdict

from spectraline_data.archive.rows import Entry, Load
from spectraline_data.archive.store import FULL_BYTES, Store
from spectraline_data.arrow import do_without_pandas
from spectraline_nodes import host
from spectraline_nodes.archiver.intake import Intake
from spectraline_nodes.archiver.keeper import Keeper
from spectraline_nodes.archiver.writer import Writer
from spectraline_nodes.bus import Bus, Delivery
from spectraline_schemas import topics
from spectraline_schemas.messages.base import Message
from spectraline_schemas.messages.records import Event, Extra, Receipt, Shipment
from spectraline_schemas.messages.status import NodeStatus

MAX_WAITING_BYTES = 2 * FULL_BYTES
"""With the writer. Beyond it, senders are told to wait."""
MAX_GATHERED_BYTES = 2 * FULL_BYTES
"""In all intakes together."""
IMPATIENT_S = 0.25
"""A sender that asks twice within this time is stopping, and waits for `stored`."""


class Archiver:
    def __init__(self, bus: Bus, store: Store) -> None:
        self._bus, self._positions = bus, store.positions()
        self._highest = store.highest()
        self._writer = Writer(bus, store, self._written)
        self._keeper = Keeper(bus, self._note)
        self._intakes: dict[str, Intake] = {}
        self._senders: dict[str, dict[str, str]] = {}
        self._asked_s = defaultdict[str, float](float)
        self._told_busy: set[str] = set()
        self._waiting_bytes = self._waiting_records = self._overheard_dropped = 0
        self._closing = False
        # What comes over the bus without a spool is numbered here, as if it had one.
        self._overheard = self._intake(secrets.token_hex(8))
        bus.subscribe(topics.SHIPMENT, self._shipment)
        bus.subscribe(topics.EXTRA, self._overhear)
        bus.subscribe(topics.EVENT, self._overhear)
        bus.every(0.25, self._flush_due)
        bus.health.on_report.append(self._report)
        bus.on_stop.append(self._close)

    @property
    def _busy(self) -> bool:
        return self._closing or self._writer.failing or self._waiting_bytes > MAX_WAITING_BYTES

    def _intake(self, spool: str) -> Intake:
        if spool not in self._intakes:
            self._intakes[spool] = Intake(spool, self._positions.get(spool, 0), self._submit)
        return self._intakes[spool]

    def _shipment(self, delivery: Delivery[Shipment]) -> None:
        shipment, now_s = delivery.message, time.monotonic()
        intake = self._intake(shipment.spool)
        self._senders[intake.spool] = delivery.levels
        intake.skip_to(shipment.oldest)
        if shipment.first == shipment.end:
            if now_s - self._asked_s[intake.spool] < IMPATIENT_S:
                intake.flush()
            self._asked_s[intake.spool] = now_s
        elif not self._busy:
            intake.accept(shipment, delivery.lane)
        self._answer(intake)

    def _overhear(self, delivery: Delivery[Extra] | Delivery[Event]) -> None:
        self._keep(delivery.message, delivery.levels.get("lane"), delivery.levels.get("name"))

    def _note(self, kind: str, text: str) -> None:
        self._keep(Event(time_ns=time.time_ns(), node="archiver", kind=kind, text=text))

    def _keep(self, message: Message, lane: str | None = None, name: str | None = None) -> None:
        intake = self._overheard
        if self._closing or (intake.load and intake.load.size >= FULL_BYTES):
            self._overheard_dropped += 1
            return
        payload = message.encode()
        intake.add(Entry(intake.received, type(message), time.time_ns(), payload, lane, name))

    def _flush_due(self) -> None:
        gathered = sum(intake.load.size for intake in self._intakes.values() if intake.load)
        for intake in self._intakes.values():
            if (intake.due or gathered > MAX_GATHERED_BYTES) and not self._busy:
                intake.flush()

    def _submit(self, load: Load) -> None:
        self._waiting_bytes += load.size
        self._waiting_records += len(load.entries)
        self._writer.submit(load)

    def _written(self, load: Load) -> None:
        self._waiting_bytes -= load.size
        self._waiting_records -= len(load.entries)
        self._bus.health.count(load.items)
        self._intakes[load.spool].written()
        for spool in {load.spool, *(() if self._busy else self._told_busy)} & self._senders.keys():
            self._answer(self._intakes[spool])

    def _answer(self, intake: Intake) -> None:
        spool, busy = intake.spool, self._busy
        (self._told_busy.add if busy else self._told_busy.discard)(spool)
        receipt = Receipt(
            spool=spool,
            received=intake.received,
            stored=intake.stored,
            highest=self._highest.get(spool, 0),
            busy=busy,
        )
        self._bus.publish(topics.RECEIPT, receipt, **self._senders[spool])

    def _report(self, status: NodeStatus) -> None:
        status.backlog += self._waiting_records
        status.dropped += self._overheard_dropped

    def _close(self) -> None:
        self._closing = True
        for intake in self._intakes.values():
            intake.flush()
        self._writer.stop()
        self._keeper.stop()


def start(bus: Bus) -> None:
    line = bus.line
    refusal = (
        f"Another archiver is already writing line {line.line!r} to {line.archive}. "
        "Stop it, or give this line another name or archive."
    )
    bus.on_stop.append(host.claim(line.archive / ".locks", line.line, refusal))
    do_without_pandas()
    host.give_way()
    Archiver(bus, Store(line.archive, line.line))
