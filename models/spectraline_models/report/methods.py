"""The charts that show a fitted step at work."""

from collections.abc import Iterator
from typing import Any

from spectraline_models.report.chart import Chart
from spectraline_models.report.learning import FEATURES
from spectraline_models.report.selection import SELECTORS
from spectraline_models.report.trace import View


def stages(estimator: Any, view: View) -> Iterator[tuple[Any, View, str]]:
    """A step, or the two parts of a chained search, each with what it is given and its name."""
    if hasattr(estimator, "irf_"):
        first, second = estimator.irf_, estimator.second_
        yield from stages(first, view)
        yield second, view.of_bands(first.bands_), f"iRF-{type(second).__name__}"
    else:
        yield estimator, view, type(estimator).__name__


def stage_charts(estimator: Any, view: View, name: str) -> Iterator[Chart]:
    kind = type(estimator).__name__
    if draw := {**SELECTORS, **FEATURES}.get(kind):
        for chart in draw(estimator, view):
            chart.title = chart.title.replace(kind, name)
            yield chart
