"""Charts of how well a model predicts."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from scipy.special import softmax

from spectraline_models.compare.cells import cell_text
from spectraline_models.report.chart import (
    BLUE,
    FAINT,
    GREY,
    INK,
    MAX_MARKS,
    ORANGE,
    PALE,
    Chart,
    short,
)
from spectraline_models.training.assessment import Assessment, Scored
from spectraline_models.validate.merit import ClassMerit
from spectraline_schemas.spectra import Floats

CALIBRATION, NESTED, TEST = "Calibration", "Nested cross-validation", "Test"
COLOURS = {CALIBRATION: GREY, NESTED: BLUE, TEST: ORANGE}
MAX_NAMED_CLASSES = 24


def scored_parts(assessment: Assessment) -> dict[str, Scored]:
    parts = assessment.calibration, assessment.cross_validation, assessment.test
    return {name: part for name, part in zip(COLOURS, parts, strict=True) if part}


def unseen_parts(assessment: Assessment) -> dict[str, Scored]:
    return {name: part for name, part in scored_parts(assessment).items() if name != CALIBRATION}


def agreement(
    title: str,
    target: str,
    parts: Mapping[str, Scored],
    half_width: float = 0,
    limits: Sequence[float] = (),
    size: Literal["third", "half"] = "half",
) -> Chart:
    caption = "The shaded band is the 90 % interval." if half_width else ""
    caption += " Dashed lines are grade limits." if limits else ""
    labels = f"Measured {short(target)}", f"Predicted {short(target)}"
    chart = Chart(title, caption, *labels, size=size, height=3.9 if size == "half" else 3)
    _scatter(chart, {name: (part.measured, part.predicted) for name, part in parts.items()})
    ends = np.sort([*chart.axes.get_xlim(), *chart.axes.get_ylim()])[[0, -1]]
    chart.axes.fill_between(ends, ends - half_width, ends + half_width, color=FAINT, zorder=0)
    chart.axes.plot(ends, ends, color=INK, lw=0.8)
    for limit in limits:
        chart.axes.axvline(limit, color=GREY, ls="--", lw=0.8)
        chart.axes.axhline(limit, color=GREY, ls="--", lw=0.8)
    chart.axes.set(xlim=ends, ylim=ends)
    return chart


def residuals(target: str, parts: Mapping[str, Scored], half_width: float) -> Chart:
    caption = "A curve or a funnel here means that the error depends on the level."
    chart = Chart(
        "Residuals", caption, f"Predicted {short(target)}", "Predicted − measured", height=3.9
    )
    _scatter(chart, {name: (p.predicted, p.predicted - p.measured) for name, p in parts.items()})
    chart.axes.axhspan(-half_width, half_width, color=FAINT, zorder=0)
    chart.axes.axhline(0, color=INK, lw=0.8)
    reach = max(map(abs, chart.axes.get_ylim()))
    chart.axes.set_ylim(-reach, reach)
    return chart


def confusion(title: str, merit: ClassMerit, size: Literal["third", "half"] = "half") -> Chart:
    counts = np.array(merit.confusion)
    caption = f"{counts.trace():,} of {merit.n:,} are right."
    chart = Chart(
        title, caption, "Predicted", "Actual", size=size, height=3.1 if size == "half" else 2.7
    )
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    signed = np.where(np.eye(len(counts)), shares, -np.sqrt(shares))  # So that rare errors show.
    shades = LinearSegmentedColormap.from_list("", [ORANGE, "#f8fafc", BLUE])
    edges = np.arange(len(counts) + 1) - 0.5
    named = len(counts) <= MAX_NAMED_CLASSES
    chart.axes.pcolormesh(
        edges,
        edges,
        signed,
        cmap=shades,
        vmin=-1,
        vmax=1,
        ec="white",
        lw=named,
        rasterized=not named,
    )
    if named:
        labels = [short(label, 14) for label in merit.classes]
        crowded = len(labels) * max(map(len, labels)) > (44 if size == "half" else 24)
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        chart.axes.set_xticks(range(len(labels)), labels, minor=False, **slant)
        chart.axes.set_yticks(range(len(labels)), labels)
        for row, column in np.argwhere(counts):
            ink = "white" if not -0.8 < signed[row, column] < 0.6 else INK
            text, points = f"{counts[row, column]:,}", min(11, 90 / len(labels))
            chart.axes.text(column, row, text, color=ink, size=points, ha="center", va="center")
    chart.axes.invert_yaxis()
    chart.axes.grid(False)
    chart.axes.spines[:].set_visible(False)
    chart.axes.tick_params(length=0)
    return chart


def confidence(scored: Scored, sharpness: float, wide: bool) -> Chart:
    caption = "Wrong answers should come with a low confidence."
    chart = Chart(
        "Confidence",
        caption,
        "Confidence in the predicted class (%)",
        "Rows",
        size="full" if wide else "half",
        height=2.3 if wide else 3.1,
    )
    learnt = np.isfinite(scored.outputs)
    chances = softmax(np.where(learnt, sharpness * np.where(learnt, scored.outputs, 0), -np.inf), 1)
    sure, right = 100 * chances.max(axis=1), scored.predicted == scored.measured
    bins = np.arange(min(50, sure.min() // 5 * 5), 101, 2.5).tolist()
    chart.axes.hist(
        [sure[~right], sure[right]], bins, stacked=True, color=[ORANGE, BLUE], rwidth=0.88
    )
    chart.legend(dict(zip(("Wrong", "Right"), chart.axes.containers, strict=True)))
    return chart


def ranking(heading: str, figures: Mapping[str, float]) -> Chart:
    """A bar for each method, with the best marked."""
    higher = heading.endswith("%")
    caption = f"On rows that no choice has seen. {'Higher' if higher else 'Lower'} is better."
    chart = Chart(
        "Accuracy" if higher else "Error", caption, heading, height=max(3.1, 0.25 * len(figures))
    )
    best = cell_text(heading, (max if higher else min)(figures.values()))
    labels = [cell_text(heading, figure) for figure in figures.values()]
    colours = [BLUE if label == best else PALE for label in labels]
    bars = chart.axes.barh(range(len(figures)), list(figures.values()), 0.6, color=colours)
    chart.axes.bar_label(bars, labels, padding=3)
    chart.axes.set_yticks(range(len(figures)), [short(name) for name in figures])
    spare = max(0, 4 - len(figures)) / 2
    chart.axes.set(ylim=(len(figures) - 0.4 + spare, -0.6 - spare), xmargin=0.15)
    chart.axes.grid(False, axis="y")
    return chart


def gates(parts: Mapping[str, tuple[Floats, Floats]]) -> Chart:
    """T² and Q of each part's rows, as multiples of their limits."""
    caption = "A spectrum in the shaded area is an outlier."
    chart = Chart("T² and Q", caption, "T² ÷ its limit", "Q ÷ its limit", size="full", height=3.4)
    _scatter(
        chart, {name: (t2.clip(1e-4, 1e9), q.clip(1e-4, 1e9)) for name, (t2, q) in parts.items()}
    )
    chart.axes.update_datalim([(3, 3), (0.1, 0.1)])
    chart.logarithmic("x")
    chart.logarithmic("y")
    (left, right), (bottom, top) = chart.axes.get_xlim(), chart.axes.get_ylim()
    corner = [left, 1, 1], [1, 1, bottom]
    chart.axes.fill(
        [*corner[0], right, right, left], [*corner[1], bottom, top, top], "#fdf0e4", zorder=0
    )
    chart.axes.plot(*corner, color=ORANGE, lw=1)
    chart.axes.set(xlim=(left, right), ylim=(bottom, top))
    return chart


def _scatter(chart: Chart, parts: Mapping[str, tuple[Floats, Floats]]) -> None:
    many = sum(len(x) for x, _ in parts.values()) > MAX_MARKS
    style = {"s": 5, "alpha": 0.35, "rasterized": True} if many else {"s": 16, "alpha": 0.75}
    chart.legend(
        {
            name: chart.axes.scatter(x, y, color=COLOURS[name], lw=0, zorder=2, **style)  # type: ignore[arg-type]
            for name, (x, y) in parts.items()
        }
    )
