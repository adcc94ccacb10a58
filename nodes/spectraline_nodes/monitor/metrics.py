"""The line's figures, for Prometheus."""

from collections import Counter as Tally
from collections.abc import Callable, Iterable, Iterator
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    disable_created_metrics,
    start_http_server,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.loopback import is_loopback, names_loopback
from spectraline_nodes.roll import Roll
from spectraline_schemas.errors import InputError
from spectraline_schemas.line.monitor import Monitor
from spectraline_schemas.messages.drift import Chart
from spectraline_schemas.messages.items import Sorted
from spectraline_schemas.messages.status import NodeStatus

DEFAULT_PORT = 9464
RETRY_S = 30
LATENCY_BUCKETS_S = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5)


class Metrics(Collector):
    """The bus's thread replaces what the server's threads read, and never changes it."""

    def __init__(
        self, bus: Bus, settings: Monitor, charts: Callable[[], dict[str, list[Chart]]]
    ) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._charts = charts
        self._bus, self._settings, self._line = bus, settings, bus.line.line
        self._roll, self._registry = Roll(bus), CollectorRegistry()
        self._statuses: list[NodeStatus] = []
        self._items = Counter(
            "spectraline_items",
            "Items that the sorter has decided.",
            ("line", "lane", "status", "grade", "route", "outlet", "confirmed"),
            registry=self._registry,
        )
        self._latency = Histogram(
            "spectraline_latency_seconds",
            "From the trigger to the decision.",
            ("line", "lane"),
            buckets=LATENCY_BUCKETS_S,
            registry=self._registry,
        )
        self._registry.register(self)
        bus.every(0.5, self._call_roll)
        self._serve(first=True)

    def count(self, delivery: Delivery[Sorted]) -> None:
        items, lane = delivery.message.items, delivery.lane
        outcomes = Tally(
            (i["status"], i["grade"] or "", i["route"], i["outlet"], str(i["confirmed"]).lower())
            for i in items
        )
        for outcome, count in outcomes.items():
            self._items.labels(self._line, lane, *outcome).inc(count)
        latency = self._latency.labels(self._line, lane)
        for item in items:
            if item["latency_ms"] is not None:
                latency.observe(item["latency_ms"] / 1000)

    def collect(self) -> Iterator[Metric]:
        nodes = [((status.node, status.instance), status) for status in self._statuses]
        running = [(key, status) for key, status in nodes if status.state == "running"]
        charts = [((lane, c.name), c) for lane, own in self._charts().items() for c in own]
        # Prometheus keeps the label `instance` for itself.
        by_node, by_chart = ("node", "node_instance"), ("lane", "chart")
        yield self._family(
            "broker_connected",
            "1 while the monitor hears the line.",
            (),
            [((), self._bus.connected)],
        )
        yield self._family(
            "node_up",
            "1 while the node reports.",
            by_node,
            [(key, status.state == "running") for key, status in nodes],
        )
        for name, text in {
            "backlog": "Messages and records that wait.",
            "items_total": "Items handled since the node started.",
            "dropped_total": "Dropped because the node was behind.",
            "malformed_total": "Messages that were not valid.",
        }.items():
            field = name.removesuffix("_total")
            samples = [(key, getattr(status, field)) for key, status in running]
            yield self._family(f"node_{name}", text, by_node, samples)
        yield self._family(
            "alarm",
            "1 for each alarm in force.",
            (*by_node, "alarm"),
            [((*key, alarm), 1) for key, status in running for alarm in status.alarms],
        )
        yield self._family(
            "drift",
            "The latest point of a control chart.",
            by_chart,
            [(key, chart.points[-1][1]) for key, chart in charts if chart.points],
        )
        yield self._family(
            "drift_limit",
            "A control chart's limits.",
            (*by_chart, "side"),
            [((*k, side), getattr(c, side)) for k, c in charts for side in ("low", "high")],
        )

    def _family(
        self,
        name: str,
        text: str,
        labels: tuple[str, ...],
        samples: Iterable[tuple[tuple[str, ...], float | None]],
    ) -> Metric:
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        family = kind(f"spectraline_{name}", text, labels=("line", *labels))
        for key, value in samples:
            if value is not None:
                family.add_metric((self._line, *key), value)
        return family

    def _call_roll(self) -> None:
        self._statuses = self._roll.statuses()

    def _serve(self, first: bool = False) -> None:
        host, port = self._settings.host, self._settings.port or DEFAULT_PORT
        try:
            server, _ = start_http_server(port, host, self._registry)
        except OSError as error:
            problem = (
                f"Cannot serve metrics on {host}, port {port}: {error.strerror}. "
                "Choose another `host` or `port` under [monitor]."
            )
            if self._settings.port:
                raise InputError(problem) from None
            if first:  # Another line has the default port, which is no reason to stop this one.
                self._bus.health.error(problem)
            self._bus.later(RETRY_S, self._serve)
            return
        metrics = server.get_app()

        def guarded(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
            if metrics and (not is_loopback(host) or names_loopback(request.get("HTTP_HOST", ""))):
                return metrics(request, respond)
            respond("403 Forbidden", [])
            return []

        server.set_app(guarded)
