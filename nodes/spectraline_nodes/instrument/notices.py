"""A lane's retained axes, references and models."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.spool.frames import Kind
from spectraline_nodes.spool.recorder import Recorder
from spectraline_schemas import topics
from spectraline_schemas.line import Lane
from spectraline_schemas.messages.context import Axis, ModelFile, Reference
from spectraline_schemas.topics import Topic

type Notice = Axis | Reference | ModelFile

PLACES: dict[type, tuple[Topic[Any], Kind]] = {
    Axis: (topics.AXIS, Kind.AXIS),
    Reference: (topics.REFERENCE, Kind.REFERENCE),
    ModelFile: (topics.MODEL, Kind.MODEL),
}


@dataclass
class _Posted:
    payload: bytes | None
    """None for what an earlier instrument left on the broker."""
    used_s: float


class Notices:
    """Each is spooled before its first use, sent on every connect, and cleared when unused."""

    def __init__(self, bus: Bus, lane: Lane, recorder: Recorder) -> None:
        self._bus, self._lane, self._recorder = bus, lane.name, recorder
        self._grace_s = lane.sorter.travel_ms / 1000 + 5
        self._posted: dict[tuple[Topic[Any], str], _Posted] = {}
        for topic, _ in PLACES.values():
            bus.subscribe(topic, partial(self._heard, topic), lane=lane.name)
        bus.on_connect.append(self._republish)
        bus.every(1, self._clear_unused)

    def use(self, notice: Notice) -> str:
        """Keep it posted for a while longer, and return its hash. May raise SpoolFull."""
        topic, kind = PLACES[type(notice)]
        posted = self._posted.get((topic, notice.digest))
        if posted and posted.payload:
            posted.used_s = time.monotonic()
        else:
            payload = notice.encode()
            self._recorder.append(kind, payload)
            self._posted[topic, notice.digest] = _Posted(payload, time.monotonic())
            self._publish(topic, notice.digest, payload)
        return notice.digest

    def _publish(self, topic: Topic[Any], name: str, payload: bytes) -> None:
        if not self._bus.publish_encoded(topic, payload, lane=self._lane, hash=name):
            self._bus.later(0.5, partial(self._retry, topic, name))

    def _retry(self, topic: Topic[Any], name: str) -> None:
        posted = self._posted.get((topic, name))
        if posted and posted.payload and self._bus.connected:
            self._publish(topic, name, posted.payload)

    def _republish(self) -> None:
        for topic, name in self._posted:
            self._retry(topic, name)

    def _heard(self, topic: Topic[Any], delivery: Delivery[Any]) -> None:
        self._posted.setdefault((topic, delivery.levels["hash"]), _Posted(None, time.monotonic()))

    def _clear_unused(self) -> None:
        for (topic, name), posted in list(self._posted.items()):
            unused = time.monotonic() - posted.used_s > self._grace_s
            if unused and self._bus.publish_encoded(topic, b"", lane=self._lane, hash=name):
                del self._posted[topic, name]
