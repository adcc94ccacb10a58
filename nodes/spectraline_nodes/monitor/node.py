"""The monitor node."""

import os

from spectraline_nodes.bus import Bus
from spectraline_nodes.monitor.metrics import Metrics
from spectraline_schemas import topics
from spectraline_schemas.line.console import Monitor

NICENESS = 5


def start(bus: Bus) -> None:
    os.nice(NICENESS)
    bus.subscribe(topics.SORTED, Metrics(bus, bus.line.monitor or Monitor()).count)
