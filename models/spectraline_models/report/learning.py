"""Charts of features and learners."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from spectraline_models.features.correlation import correlations
from spectraline_models.report.chart import BLUE, GREY, ORANGE, PALETTE, Chart, colour, short
from spectraline_models.report.trace import View
from spectraline_schemas.spectra import Floats

MAX_ENTROPIES = 12


def pca(step: Any, view: View) -> Iterator[Chart]:
    shares = 100 * step.explained_variance_ratio_
    caption = f"The {len(shares)} components hold {shares.sum():.1f} % of the variance."
    chart = Chart("PCA: loadings", caption, y="Loading")
    marks = {}
    for index, loading in enumerate(step.components_[:5]):
        name = f"PC{index + 1} ({shares[index]:.3g} %)"
        (marks[name],) = chart.axes.plot(view.axis, loading, color=colour(index), lw=1)
    chart.legend(marks)
    yield chart.along_spectrum(view.unit)


def vmd(step: Any, view: View) -> Iterator[Chart]:
    caption = f"Of the mean calibration spectrum, slowest first. Mode {step.mode_} is kept."
    count = step.n_modes_
    chart = Chart("VMD: modes", caption, size="full", height=0.6 + 0.5 * count, rows=count)
    for index, (panel, mode) in enumerate(zip(chart.panels, step.mean_modes_, strict=True)):
        panel.plot(view.axis, mode, color=ORANGE if index == step.mode_ else BLUE, lw=1)
        panel.set_ylabel(f"Mode {index}", rotation=0, ha="right", va="center")
        panel.locator_params("y", nbins=2)
        panel.ticklabel_format(axis="y", style="plain")
        panel.tick_params("y", labelsize=7)
    chart.figure.align_ylabels()
    yield chart.along_spectrum(view.unit)


def entropies(step: Any, view: View) -> Iterator[Chart]:
    if view.reference.classes:
        return
    E = step.transform(view.X)[:, :MAX_ENTROPIES]
    for (start, stop), values, r in zip(step.ranges_, E.T, correlations(E, view.y), strict=False):
        title = f"Entropy of {view.axis[start]:.5g} to {view.axis[stop - 1]:.5g}"
        caption = f"r = {r:z.2f} on {len(values)} calibration rows.".replace("-", "−")
        name = short(view.reference.name)
        chart = Chart(title, caption, "Singular entropy", name, size="third", height=2.4)
        chart.axes.scatter(values, view.y, 12, BLUE, alpha=0.7, lw=0)
        chart.axes.locator_params("x", nbins=4)
        yield chart


FEATURES: Mapping[str, Callable[[Any, View], Iterator[Chart]]] = {
    "PCA": pca,
    "VMD": vmd,
    "SingularEntropy": entropies,
}


def coefficients(learner: Any, view: View) -> Iterator[Chart]:
    """A linear model's weight on each band."""
    B = np.atleast_2d(getattr(learner, "coef_", []))
    if not B.size or view.unit is None or len(B) > len(PALETTE):
        return
    chart = Chart(
        "Regression coefficients", "On the bands as the learner sees them.", y="Coefficient"
    )
    steps = np.diff(view.axis)
    scattered = len(steps) < 30 or steps.max() > 3 * steps.min()
    lines = [
        chart.axes.plot(view.axis, b, "o" if scattered else "-", color=colour(index), lw=1, ms=3)[0]
        for index, b in enumerate(B)
    ]
    if scattered:
        chart.axes.vlines(view.axis, B.min(axis=0).clip(max=0), B.max(axis=0).clip(0), GREY, lw=0.5)
    if classes := view.reference.classes:
        for label, line in (marks := dict(zip(learner.classes_, lines, strict=True))).items():
            line.set_color(colour(classes.index(label)))
        chart.legend(marks)
    chart.axes.axhline(0, color=GREY, lw=0.8)
    yield chart.along_spectrum(view.unit)


def tuning(learners: Mapping[str, Any], classify: bool) -> Iterator[Chart]:
    """How the learners chose their settings. Those of one kind share a chart."""
    charts: dict[str, tuple[Chart, dict[str, Any]]] = {}
    for index, (name, learner) in enumerate(learners.items()):
        if not (course := _course(learner, classify)):
            continue
        title, x, y, values, chosen = course
        if title not in charts:
            charts[title] = Chart(title, "A large dot marks what was chosen.", x, y).counting(), {}
        chart, marks = charts[title]
        steps, shade = np.arange(len(values)) + 1, colour(index)
        (marks[name],) = chart.axes.plot(steps, values, color=shade, lw=1.2)
        chart.axes.plot(chosen, values[chosen - 1], "o", color=shade, ms=6)
    for chart, marks in charts.values():
        low, high = chart.axes.dataLim.intervaly
        if 0 < 30 * low < high:
            chart.logarithmic("y")
        if len(learners) > 1:
            chart.legend(marks)
        yield chart


def _course(learner: Any, classify: bool) -> tuple[str, str, str, Floats, int] | None:
    """A title, the axes' names, a value for each step from 1, and the step that was chosen."""
    if hasattr(learner, "rmsecv_"):
        count = max(learner.n_components_, 1)
        return "PLS: error by components", "Components", "RMSECV", learner.rmsecv_, count
    if hasattr(learner, "cv_accuracy_"):
        values, count = 100 * learner.cv_accuracy_, max(learner.n_components_, 1)
        return "PLS-DA: accuracy by components", "Components", "CV accuracy (%)", values, count
    if hasattr(learner, "cv_errors_"):
        return "KNN: error by k", "k", "CV error (%)", 100 * learner.cv_errors_, learner.k_
    if hasattr(learner, "train_rmse_"):
        values = learner.train_rmse_
        return "Boosting: error by trees", "Trees", "RMSEC", values, len(values)
    if hasattr(learner, "search_"):
        history = learner.search_.history
        y, values = (
            ("Best CV accuracy (%)", 100 * (1 - history)) if classify else ("Best RMSECV", history)
        )
        return "Search for C and γ: fitness", "Iteration", y, values, int(history.argmin()) + 1
    return None
