"""The charts that show a fitted step at work."""

from collections.abc import Iterator

from spectraline_models.report.chart import Chart
from spectraline_models.report.learning import FEATURES
from spectraline_models.report.selection import SELECTORS
from spectraline_models.report.trace import View
from spectraline_models.training.fitting import Link


def step_charts(link: Link, view: View) -> Iterator[Chart]:
    if draw := {**SELECTORS, **FEATURES}.get(type(link.estimator).__name__):
        yield from draw(link.estimator, view)
