"""The monitor node."""

from spectraline_nodes import host
from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.monitor.drift import DriftWatch
from spectraline_nodes.monitor.metrics import Metrics
from spectraline_schemas import topics
from spectraline_schemas.line.monitor import Monitor
from spectraline_schemas.messages.items import Sorted


def start(bus: Bus) -> None:
    line, settings = bus.line, bus.line.monitor or Monitor()
    refusal = f"Line {line.line!r} already has a monitor. Stop that one first."
    bus.on_stop.append(host.claim(line.folder, "monitor", refusal))
    host.give_way()
    drift = DriftWatch(bus, settings)
    metrics = Metrics(bus, settings, lambda: drift.charts)

    def sorted_(delivery: Delivery[Sorted]) -> None:  # One subscription, so one decoding.
        metrics.count(delivery)
        drift.add(delivery)
        bus.health.count(len(delivery.message.items))

    bus.subscribe(topics.SORTED, sorted_)
