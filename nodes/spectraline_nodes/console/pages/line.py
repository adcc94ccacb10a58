"""The line at a glance."""

import time
from collections import Counter
from typing import Any

import numpy as np
from nicegui import ui

from spectraline_nodes.console import plots
from spectraline_nodes.console.counts import Outcome
from spectraline_nodes.console.pages.frame import Frame, Part, Plot
from spectraline_nodes.console.reasons import REASONS
from spectraline_nodes.console.watch import LaneView, View
from spectraline_nodes.roll import title
from spectraline_schemas.manifest import ClassTarget

PLOT_S = 0.9
PLOTTED_LANES = 4


def build(frame: Frame) -> None:
    banner, figures = Part("banner"), Part("figures")
    for lane in frame.lanes[:PLOTTED_LANES]:
        frame.on_beat.append(_LanePlots(lane, is_alone=len(frame.lanes) == 1).show)
    grades, failures, nodes = (
        Part(name).classes("card") for name in ("grades", "failures", "nodes")
    )

    def show(view: View) -> None:
        states = [lane.state for lane in view.lanes.values() if lane.state]
        banner.show(
            verdict=view.verdict,
            lots=sorted({state.lot for state in states if state.lot}),
            models=sorted({state.model for state in states if state.model}),
        )
        mix = _mix(view)
        figures.show(**mix, **_figures(view))
        grades.show(**mix)
        failures.show(**mix, reasons=REASONS)
        nodes.show(nodes=[(title(node), node) for node in view.nodes], restarted=view.restarted)

    frame.on_beat.append(show)


def _figures(view: View) -> dict[str, Any]:
    lanes = view.lanes.values()
    latencies = [ms for lane in lanes for i in lane.items if (ms := i["latency_ms"]) is not None]
    p50_ms, p99_ms = np.percentile(latencies, [50, 99]).tolist() if latencies else (None, None)
    return {
        "items_per_s": sum(lane.items_per_s for lane in lanes),
        "today": sum(count for outcome, count in view.counts.items() if outcome.is_today),
        "p50_ms": p50_ms,
        "p99_ms": p99_ms,
    }


def _mix(view: View) -> dict[str, Any]:
    """Of the lots in force, or of today if there is none."""
    lots = {name: lane.state.lot for name, lane in view.lanes.items() if lane.state}
    has_lot = any(lots.values())

    def counts(outcome: Outcome) -> bool:
        if has_lot:
            return outcome.lot is not None and outcome.lot == lots.get(outcome.lane)
        return outcome.is_today

    grades, failed = Counter[str](), Counter[str]()
    for lane in view.lanes.values():
        if lane.model and lane.model.grades:  # So that the grades stand in the rules' order.
            grades.update(dict.fromkeys(lane.model.grades.names, 0))
    total = 0
    for outcome, count in sorted(view.counts.items(), key=lambda pair: pair[0].grade or ""):
        if counts(outcome):
            total += count
            if outcome.route == "fail_safe":
                failed[outcome.status] += count
            elif outcome.status == "ok" and outcome.grade:
                grades[outcome.grade] += count
    period = "this lot" if has_lot else "today"
    return {"period": period, "total": total, "grades": grades, "failed": failed}


class _LanePlots:
    def __init__(self, lane: str, is_alone: bool) -> None:
        self._lane, self._suffix = lane, "" if is_alone else f", lane {lane}"
        self._shown_s = 0.0
        with ui.element("section").classes("card spectrum"):
            self._spectrum_heading, self._spectrum = Part("heading"), Plot()
        with ui.element("section").classes("card trend"):
            self._trend_heading, self._trend = Part("heading"), Plot()

    def show(self, view: View) -> None:
        if time.monotonic() - self._shown_s > PLOT_S:
            self._shown_s = time.monotonic()
            self._show_spectrum(view.lanes[self._lane])
            self._show_trend(view.lanes[self._lane])

    def _show_spectrum(self, lane: LaneView) -> None:
        note, key = "None has come yet.", ""
        if spectrum := lane.spectrum:
            note = f"{spectrum.sample_id}, {spectrum.quantity.replace('_', ' ')}"
            spans = lane.model.spans(spectrum.unit) if lane.model else []
            key = f"the model's {len(lane.model.bands):,} bands" if lane.model else ""
            self._spectrum.show(plots.spectrum(spectrum, spans))
        self._spectrum_heading.show(title=f"Spectrum{self._suffix}", note=note, key=key)

    def _show_trend(self, lane: LaneView) -> None:
        name, note = "Predictions", "None has come yet."
        if lane.model and (target := lane.model.manifest.targets[0]).name == lane.target:
            is_class = isinstance(target, ClassTarget)
            name = f"Confidence in {target.name}" if is_class else f"Predicted {target.name}"
            limits = [] if is_class else lane.model.limits(target.name)
            note = "each second's mean and range" + (", with the grade limits" if limits else "")
            self._trend.show(plots.trend(lane.seconds, limits))
        self._trend_heading.show(title=name + self._suffix, note=note)
