"""Options for ECharts. Text from the line only ever goes where ECharts takes it as text."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spectraline_nodes.console.glimpses import Spectrum
from spectraline_nodes.console.recent import Second
from spectraline_schemas.messages.drift import Chart

type Options = dict[str, Any]

BLUE, RED, GREY, RULE = "#2b6cb0", "#c53030", "#55616e", "#e6eaef"
PALETTE = [BLUE, "#dd8a1c", "#2f855a", "#805ad5", RED, "#0e9aa7", GREY]
SYMBOLS = ["circle", "rect", "triangle", "diamond"]
DASHES = ["solid", "dashed", "dotted"]
MAX_POINTS = 1024
MAX_SPANS = 200
LEAST_SPAN_MS = 60_000
UNITS = {"nm": "nm", "cm-1": "cm⁻¹"}


def spectrum(spectrum: Spectrum, spans: Sequence[tuple[float, float]] = ()) -> Options:
    """With the model's bands shaded."""
    step = math.ceil(len(spectrum.positions) / MAX_POINTS)
    positions, values = spectrum.positions[::step], spectrum.values[::step]
    points = list(zip(positions.round(2).tolist(), map(_short, values.tolist()), strict=True))
    shade = {"color": "rgba(221, 138, 28, 0.13)", "borderColor": "rgba(221, 138, 28, 0.3)"}
    areas = [[{"xAxis": low}, {"xAxis": high}] for low, high in spans[:MAX_SPANS]]
    marks = {"silent": True, "itemStyle": shade | {"borderWidth": 1}, "data": areas}
    x = _axis("value", name=UNITS[spectrum.unit], nameLocation="middle", nameGap=24)
    x |= {"min": np.floor(positions[0]).item(), "max": np.ceil(positions[-1]).item()}
    x["axisLabel"] |= {"showMinLabel": False, ":formatter": "String"}
    return _plot(x, [_line(spectrum.quantity, points, markArea=marks)])


def trend(seconds: Sequence[Second], limits: Sequence[float]) -> Options:
    """Each second's mean within its range, among the grade limits."""
    own = [second for second in seconds if second.predicted]
    band = {"stack": "range", "stackStrategy": "all", "lineStyle": {"width": 0}}
    band["tooltip"] = {"show": False}
    shade = {"color": BLUE, "opacity": 0.12}
    means = [(s.time_ms, _short(s.total / s.predicted)) for s in own]
    series = [
        _line("least", [(s.time_ms, _short(s.least)) for s in own], **band),
        _line(
            "range", [(s.time_ms, _short(s.most - s.least)) for s in own], areaStyle=shade, **band
        ),
        _line("mean", means, markLine=_rules(limits, GREY), showSymbol=len(own) < 2),
    ]
    return _plot(_axis("time", minInterval=1000), series, right=40)


def control_chart(chart: Chart) -> Options:
    limits = [limit for limit in (chart.low, chart.high) if limit is not None]
    points = [(time_ns // 10**6, value) for time_ns, value in chart.points]
    line = _line("value", points, markLine=_rules(limits, RED), showSymbol=len(points) < 30)
    # An unseen series, so that the scales take in the limits, and a lone point has a time.
    scale = [(points[-1][0] - LEAST_SPAN_MS, y) for y in (*limits, chart.centre) if points]
    unseen = _line("", scale, lineStyle={"width": 0}, tooltip={"show": False})
    return _plot(_axis("time", minInterval=1000), [line, unseen], right=48)


def answer(kind: str, x_kind: str, x_name: str, series: Mapping[str, list[Any]]) -> Options:
    """A query's rows. Series differ in their dashes or symbols as well as in colour."""
    plotted = [
        {"type": kind, "name": name, "data": points, "barMaxWidth": 56, "large": len(points) > 2000}
        | {"symbol": SYMBOLS[n % 4], "symbolSize": 6, "showSymbol": len(points) < 60}
        | {"lineStyle": {"type": DASHES[n % 3]}}
        for n, (name, points) in enumerate(series.items())
    ]
    x = _axis(x_kind, name=x_name, nameLocation="middle", nameGap=28)
    options = _plot(x, plotted, top=40)
    options["yAxis"]["scale"] = kind != "bar"
    decals = {"enabled": kind == "bar" and len(series) > 1, "decal": {"show": True}}
    return options | {"legend": {"top": 0, "type": "scroll"}, "aria": decals, "useUTC": True}


def _plot(x: Options, series: list[Options], **margins: int) -> Options:
    return {
        "animation": False,
        "color": PALETTE,
        "textStyle": {"fontFamily": "Roboto, sans-serif"},
        "grid": {"left": 8, "right": 20, "top": 12, "bottom": 24} | margins,
        "tooltip": {"trigger": "axis", "confine": True},
        "xAxis": x | {"splitLine": {"show": False}},
        "yAxis": _axis("value") | {"axisLine": {"show": False}, "splitNumber": 4},
        "series": series,
    }


def _axis(kind: str, **more: Any) -> Options:
    return {
        "type": kind,
        "scale": True,
        "axisLabel": {"color": GREY, "hideOverlap": True},
        "axisLine": {"onZero": False, "lineStyle": {"color": "#b8c1cb"}},
        "axisTick": {"show": False},
        "nameTextStyle": {"color": GREY},
        "splitLine": {"lineStyle": {"color": RULE}},
    } | more


def _line(name: str, points: Sequence[Any], **more: Any) -> Options:
    plain = {"type": "line", "name": name, "data": points, "color": BLUE, "showSymbol": False}
    return plain | {"emphasis": {"disabled": True}} | more


def _rules(levels: Sequence[float], colour: str) -> Options:
    return {
        "silent": True,
        "symbol": "none",
        "precision": 6,
        "lineStyle": {"color": colour, "type": "dashed"},
        "label": {"color": colour},
        "data": [{"yAxis": level, "label": {"formatter": f"{level:.3g}"}} for level in levels],
    }


def _short(value: float) -> float | None:
    return float(f"{value:.5g}") if math.isfinite(value) else None
