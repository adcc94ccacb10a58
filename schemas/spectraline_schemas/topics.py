"""Every topic, under `spectraline/<line>/`."""

import re
from dataclasses import dataclass
from typing import Any

from spectraline_schemas.messages.base import Message
from spectraline_schemas.messages.batches import Batch, Raw
from spectraline_schemas.messages.clock import Ping, Pong
from spectraline_schemas.messages.commands import Reply, Request
from spectraline_schemas.messages.context import Axis, ModelFile, Reference
from spectraline_schemas.messages.drift import AcceptDrift, Drift
from spectraline_schemas.messages.frames import Frames
from spectraline_schemas.messages.inputs import Inbox, Measure
from spectraline_schemas.messages.items import Graded, Sorted, Trigger
from spectraline_schemas.messages.records import Event, Extra, Receipt, Shipment
from spectraline_schemas.messages.status import NodeStatus

ROOT = "spectraline"


@dataclass(frozen=True, eq=False)
class Topic[M: Message]:
    pattern: str
    message: type[M]
    publishers: tuple[str, ...]
    """The accounts that may publish here."""
    retained: bool = False

    @property
    def name(self) -> str:
        """The pattern's one fixed level."""
        return next(level for level in self.pattern.split("/") if level[0] != "{")

    def path(self, line: str, **levels: str) -> str:
        """The full topic. A level that is left out becomes a wildcard."""
        tail = re.sub(r"{(\w+)}", lambda level: levels.get(level[1], "+"), self.pattern)
        return f"{ROOT}/{line}/{tail}"

    def levels(self, path: str) -> dict[str, str]:
        """The variable levels of a full topic."""
        pairs = zip(self.pattern.split("/"), path.split("/")[2:], strict=True)
        return {slot[1:-1]: level for slot, level in pairs if slot[0] == "{"}


INBOX = Topic("{lane}/inbox", Inbox, ("device",))
MEASURE = Topic("{lane}/measure", Measure, ("device",))
FRAMES = Topic("{lane}/frames", Frames, ("device",))

TRIGGER = Topic("{lane}/trigger", Trigger, ("instrument",))
RAW = Topic("{lane}/raw", Raw, ("instrument",))
PREPROCESSED = Topic("{lane}/preprocessed", Batch, ("preprocess",))
FEATURES = Topic("{lane}/features", Batch, ("selector",))
GRADED = Topic("{lane}/graded", Graded, ("classifier",))
SORTED = Topic("{lane}/sorted", Sorted, ("sorter",))
EXTRA = Topic("{lane}/extra/{name}", Extra, ("plugin",))

AXIS = Topic("{lane}/axis/{hash}", Axis, ("instrument",), retained=True)
REFERENCE = Topic("{lane}/reference/{hash}", Reference, ("instrument",), retained=True)
MODEL = Topic("{lane}/model/{hash}", ModelFile, ("instrument",), retained=True)

PING = Topic("{lane}/ping", Ping, ("sorter",))
PONG = Topic("{lane}/pong", Pong, ("instrument",))
REQUEST = Topic("{lane}/request", Request, ("operator", "console"))
REPLY = Topic("{lane}/reply", Reply, ("instrument",))
SHIPMENT = Topic("{lane}/shipment/{node}", Shipment, ("instrument", "sorter"))
RECEIPT = Topic("{lane}/receipt/{node}", Receipt, ("archiver",))

DRIFT = Topic("{lane}/drift", Drift, ("monitor",), retained=True)
ACCEPT_DRIFT = Topic("{lane}/accept_drift", AcceptDrift, ("operator", "console"))
EVENT = Topic("event", Event, ("monitor",))
STATUS = Topic("status/{node}/{instance}", NodeStatus, ("every node",), retained=True)

ALL: list[Topic[Any]] = [topic for topic in list(globals().values()) if isinstance(topic, Topic)]
