"""Sends a spool's synced records to the archiver until they are stored."""

import math
import time
from collections import deque
from typing import NamedTuple

from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.spool.log import Spool
from spectraline_schemas import topics
from spectraline_schemas.messages.records import Receipt, Shipment

SHIPMENT_BYTES = 1 << 20
MIN_WINDOW_BYTES, MAX_WINDOW_BYTES = 64 << 10, 16 << 20
STALL_S = 1


class _InFlight(NamedTuple):
    end: int
    size: int
    sent_s: float


class Shipper:
    """Go-back-N: the archiver takes only the next number, and after a stall we resume from there.

    Shipments share a connection with live items, so the window shrinks when they queue for more
    than `delay_s`.
    """

    def __init__(self, bus: Bus, spool: Spool, lane: str, delay_s: float) -> None:
        self._bus, self._spool, self._delay_s = bus, spool, delay_s
        self._levels = {"lane": lane, "node": bus.node or ""}
        self.stored = spool.oldest
        self.answered_s = -math.inf
        self._received = spool.oldest
        self._sendable = spool.end
        """The archiver cannot rightly have anything from this number on."""
        self._taken = math.inf
        """In a restored spool, the numbers from this one on are those of the original's records."""
        self._next: int | None = None
        """None while the archiver's position is unknown."""
        self._in_flight: deque[_InFlight] = deque()
        self._progress_s = 0.0
        self._window_bytes, self._quickest_s = float(MIN_WINDOW_BYTES), math.inf
        bus.subscribe(topics.RECEIPT, self._acknowledged, lane=lane, node=self._levels["node"])
        bus.on_connect.append(self.ask)
        bus.every(0.5, self.ask)

    def ask(self) -> None:
        if self._in_flight and time.monotonic() - self._progress_s > STALL_S:
            self._rewind()
            self._window_bytes = max(self._window_bytes / 2, MIN_WINDOW_BYTES)
        self._send(self._received, self._received, b"")

    def ship(self) -> None:
        while self._next is not None and self._next < min(self._spool.synced, self._taken):
            if sum(flight.size for flight in self._in_flight) >= self._window_bytes:
                return
            most_bytes = min(SHIPMENT_BYTES, int(self._window_bytes / 2))
            body, end = self._spool.read(self._next, most_bytes, self._taken)
            if not self._send(self._next, end, body):
                return
            if not self._in_flight:
                self._progress_s = time.monotonic()
            self._in_flight.append(_InFlight(end, len(body), time.monotonic()))
            self._next, self._sendable = end, max(self._sendable, end)

    def _send(self, first: int, end: int, body: bytes) -> bool:
        spool = self._spool
        shipment = Shipment(spool=spool.id, first=first, end=end, oldest=spool.oldest, body=body)
        return self._bus.publish(topics.SHIPMENT, shipment, **self._levels)

    def _rewind(self) -> None:
        self._next = None
        self._in_flight.clear()

    def _acknowledged(self, delivery: Delivery[Receipt]) -> None:
        receipt, spool = delivery.message, self._spool
        if receipt.spool != spool.id:
            return
        self.answered_s = time.monotonic()
        if max(receipt.received, receipt.highest) > self._sendable:
            # This spool was restored from a copy, and the original went on. Our new records
            # have numbers that the archiver thinks it knows.
            self._taken = self._sendable
            if receipt.stored >= self._sendable:
                spool.renumber(self._sendable)
                self._taken = math.inf
                self._rewind()
                return
            if receipt.received > self._sendable:
                return
        if receipt.received < self._received or receipt.busy:
            self._rewind()
        self._received = max(receipt.received, spool.oldest)
        self.stored = min(receipt.stored, receipt.received)
        spool.forget(self.stored)
        while self._in_flight and self._in_flight[0].end <= self._received:
            self._progress_s = self.answered_s
            self._adapt(self._in_flight.popleft())
        if not receipt.busy:
            self._next = max(self._next or 0, self._received)
            self.ship()

    def _adapt(self, flight: _InFlight) -> None:
        took_s = self.answered_s - flight.sent_s
        self._quickest_s = min(self._quickest_s, took_s)
        change = -flight.size / 2 if took_s - self._quickest_s > self._delay_s else flight.size / 2
        self._window_bytes = min(
            max(self._window_bytes + change, MIN_WINDOW_BYTES), MAX_WINDOW_BYTES
        )
