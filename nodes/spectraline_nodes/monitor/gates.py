"""Charts of how one model's gates see one lane's items."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from spectraline_models.drift import Baseline, ControlChart, gate_chart, reject_chart
from spectraline_schemas.line.monitor import Monitor
from spectraline_schemas.messages.items import SortedItem

REJECTED = {"outlier", "saturated", "invalid"}


@dataclass
class GateCharts:
    """Rejected items have a chart of their own, so an empty cup cannot move T² or Q."""

    baselines: dict[str, Baseline] = field(default_factory=dict)
    charts: dict[str, ControlChart] = field(default_factory=dict)

    def add(self, items: Iterable[SortedItem], settings: Monitor) -> None:
        for item in items:
            if item["status"] in REJECTED:
                self._observe("rejects", item["time_ns"], 1, settings)
            elif item["status"] == "ok":
                self._observe("rejects", item["time_ns"], 0, settings)
                for name, statistic in (("t2", item.get("t2")), ("q", item.get("q"))):
                    if statistic and 0 < statistic < math.inf:  # 0 from a model without gates.
                        self._observe(name, item["time_ns"], math.log(statistic), settings)

    def all(self) -> dict[str, ControlChart]:
        """Those that are still learning have no centre."""
        names = (name for name in ("t2", "q", "rejects") if name in self.baselines)
        return {name: self.charts.get(name) or ControlChart() for name in names}

    def _observe(self, name: str, time_ns: int, observation: float, settings: Monitor) -> None:
        if chart := self.charts.get(name):
            chart.add(time_ns, observation)
            return
        baseline = self.baselines.setdefault(name, Baseline())
        baseline.add(observation)
        if baseline.count >= settings.baseline_items:
            is_gate = name != "rejects"
            self.charts[name] = (
                gate_chart(baseline, settings.shift_sd) if is_gate else reject_chart(baseline)
            )
