"""Charts of what was measured: spectra, lab values and the bands that were kept."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from spectraline_models.compare.names import split_name
from spectraline_models.report.chart import BLUE, GREY, INK, PALETTE, Chart, colour, short
from spectraline_models.report.page import Facts, Part
from spectraline_models.report.trace import View
from spectraline_models.training.problem import Problem
from spectraline_models.training.targets import Reference
from spectraline_schemas.spectra import Floats, Spectra

TIME_COLUMN = re.compile(
    r"(?<![a-z])(day|hour|week|month|age|time|storage)s?(?![a-z])", re.IGNORECASE
)
MAX_TIMES = 40


def overview(problem: Problem, references: list[Reference]) -> Iterator[Part]:
    """The data set, before any method has touched it."""
    spectra, options = problem.spectra, problem.options
    rows = f"{len(problem.calibration):,} for calibration"
    if (n_groups := len(np.unique(problem.groups[problem.calibration]))) < len(problem.calibration):
        rows += f", of {n_groups:,} different samples"
    if len(problem.test):
        rows += f"; {len(problem.test):,} held out as a test ({split_name(problem)})"
    ends = f"{spectra.axis[0]:.5g} to {spectra.axis[-1]:.5g} {spectra.unit.replace('-1', '⁻¹')}"
    facts = {"Spectra": rows, "Bands": f"{len(spectra.axis):,}, from {ends}"}
    if options.group:
        names = spectra.column(options.group)
        parted = not set(names[problem.calibration]).isdisjoint(names[problem.test])
        but = ", but some lie on both sides of the split" * parted
        facts["Replicates"] = f"Rows with the same {options.group} stayed in one fold{but}."
    yield Facts(facts)
    yield mean_spectra(problem, references[0])
    for reference in references:
        yield lab_values(problem, reference)
        if not reference.classes and (column := _time_column(problem, reference)):
            yield over_time(problem, reference, column)


def quantity_of(spectra: Spectra) -> str:
    return (spectra.quantity or "signal").replace("_percent", " (%)").replace("_", "-").capitalize()


def spectra_chart(title: str, view: View, quantity: str = "", note: str = "") -> Chart:
    name, classes = view.reference.name, view.reference.classes
    count = f"{len(view.X)} of the " * (len(view.X) < view.n_calibration)
    caption = f"{note}{count}{view.n_calibration:,} calibration spectra, coloured by {name}."
    chart = Chart(title, caption, y=quantity)
    # In a mixed order, so that no class or level is painted over all the others.
    order = np.random.default_rng(0).permutation(len(view.X))
    curves = [np.column_stack([view.axis, row]) for row in view.X[order]]
    lines = LineCollection(curves, linewidths=0.5, alpha=0.65, rasterized=True)
    chart.axes.add_collection(lines)
    if classes:
        lines.set_color([colour(classes.index(label)) for label in view.y[order]])
        _class_legend(chart, classes)
    else:
        lines.set_array(view.y[order])
        chart.figure.colorbar(lines, label=short(name), aspect=30, pad=0.02)
    return chart.along_spectrum(view.unit)


def mean_spectra(problem: Problem, reference: Reference) -> Chart:
    """By class, by day of storage, or else by quarter of the lab values."""
    spectra, rows = problem.spectra, problem.rows(reference)[0]
    y, name = reference.values[rows], reference.name
    if reference.classes:
        parts = {label: y == label for label in reference.classes}
    elif column := _time_column(problem, reference):
        name, times = column, spectra.columns[column][rows]
        shown = np.unique(times[np.isfinite(times)])
        parts = {f"{t:g}": times == t for t in shown[:: -(-len(shown) // len(PALETTE))]}
    else:
        quarters = np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y)
        masks = (quarters == quarter for quarter in np.unique(quarters))
        parts = {f"{y[mask].min():.4g} to {y[mask].max():.4g}": mask for mask in masks}
    caption = f"By {name}, and below, how each differs from the mean of all."
    chart = Chart("Mean spectra", caption, y="Difference", rows=2)
    above, below = chart.panels
    above.set_ylabel(quantity_of(spectra))
    overall, marks = spectra.values[rows].mean(axis=0, dtype=np.float64), {}
    for index, (label, mask) in enumerate(parts.items()):
        level = colormaps["viridis"](0.9 * index / max(len(parts) - 1, 1))
        shade = colour(index) if reference.classes else level
        if mask.any():
            mean = spectra.values[rows[mask]].mean(axis=0, dtype=np.float64)
            (marks[label],) = above.plot(spectra.axis, mean, color=shade, lw=1.1)
            below.plot(spectra.axis, mean - overall, color=shade, lw=1)
    chart.figure.align_ylabels()
    if len(marks) <= len(PALETTE):
        chart.legend(marks)
    return chart.along_spectrum(spectra.unit)


def lab_values(problem: Problem, reference: Reference) -> Chart:
    parts = dict(zip(("Calibration", "Test"), problem.rows(reference), strict=True))
    values = {part: reference.values[rows] for part, rows in parts.items() if len(rows)}
    chart = Chart(f"Lab values: {reference.name}", x=short(reference.name), y="Rows")
    if classes := reference.classes:
        values = {part: np.array([classes.index(v) for v in y]) for part, y in values.items()}
        bins = np.arange(len(classes) + 1) - 0.5
        chart.axes.set_xticks(range(len(classes)), [short(label, 14) for label in classes])
        chart.axes.tick_params("x", labelrotation=90 * (len(classes) > 5))
    else:
        bins = _bin_edges(np.concatenate(list(values.values())))
    colours = PALETTE[: len(values)]
    chart.axes.hist(list(values.values()), bins.tolist(), stacked=True, color=colours, rwidth=0.88)
    chart.axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    chart.axes.grid(False, axis="x")
    chart.legend(dict(zip(values, chart.axes.containers, strict=True)))
    return chart


def over_time(problem: Problem, reference: Reference, column: str) -> Chart:
    rows = np.concatenate(problem.rows(reference))
    times, y = problem.spectra.columns[column][rows], reference.values[rows]
    shown = np.unique(times[np.isfinite(times)])
    title, caption = f"{reference.name} by {column}", "Mean and standard deviation."
    chart = Chart(title, caption, short(column), short(reference.name))
    each = [y[times == time] for time in shown]
    spreads = [values.std(ddof=1) if len(values) > 1 else 0 for values in each]
    chart.axes.errorbar(shown, [v.mean() for v in each], spreads, fmt="o-", color=BLUE, capsize=3)
    return chart


def chosen_bands(view: View, chosen: Mapping[str, Floats], quantity: str) -> Chart:
    """The mean spectrum, and under it the positions that each chain kept."""
    caption = "The mean calibration spectrum, and the bands that were kept."
    height = 0.22 * len(chosen) + 0.15
    chart = Chart("Chosen bands", caption, size="full", height=2.3 + height, rows=2)
    above, below = chart.panels
    below.get_subplotspec().get_gridspec().set_height_ratios([1.8, height])  # type: ignore[union-attr]
    mean = view.X.mean(axis=0)
    above.plot(view.axis, mean, color=INK if len(chosen) > 1 else GREY, lw=1.1)
    above.set_ylabel(quantity)
    step = float(np.median(np.diff(view.axis)))
    for row, bands in enumerate(chosen.values()):
        bars = [(low - step / 2, high - low + step) for low, high in runs_of(bands, view.axis)]
        below.broken_barh(bars, (row - 0.36, 0.72), color=colour(row), lw=0.5)
        if len(chosen) == 1:
            above.plot(bands, np.interp(bands, view.axis, mean), "o", color=BLUE)
    labels = [f"{short(name, 44)} ({len(bands):,})" for name, bands in chosen.items()]
    below.set_yticks(range(len(chosen)), labels)
    below.set_ylim(len(chosen) - 0.5, -0.5)
    below.grid(False, axis="y")
    return chart.along_spectrum(view.unit)


def runs_of(bands: Floats, axis: Floats) -> list[tuple[float, float]]:
    """The first and last position of each run of neighbouring bands."""
    gaps = np.flatnonzero(np.diff(np.searchsorted(axis, bands)) > 1) + 1
    return [(run[0], run[-1]) for run in np.split(bands, gaps)]


def _bin_edges(values: Floats) -> Floats:
    """Whole multiples of the finest step wide, or whole days would show gaps that are not there."""
    step, span = np.diff(np.unique(values)).min(), np.ptp(values)
    width = step * np.ceil(span / min(30, 1.5 * len(values) ** 0.5) / step)
    edges: Floats = values.min() - step / 2 + width * np.arange((span + step / 2) // width + 2)
    return edges


def _class_legend(chart: Chart, classes: list[str]) -> None:
    if len(classes) <= len(PALETTE):
        chart.legend({c: Line2D([], [], color=colour(index)) for index, c in enumerate(classes)})


def _time_column(problem: Problem, reference: Reference) -> str | None:
    """Another column that gives each sample's age in a few steps, such as days in storage."""
    for name, values in problem.spectra.columns.items():
        if name != reference.name and TIME_COLUMN.search(name) and values.dtype.kind == "f":
            times = values[problem.rows(reference)[0]]
            if 1 < len(np.unique(times[np.isfinite(times)])) <= min(MAX_TIMES, len(times) // 2):
                return name
    return None
