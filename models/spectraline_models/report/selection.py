"""Charts of how each band selector came to its choice."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from spectraline_models.report.chart import BLUE, INK, ORANGE, PALE, Chart
from spectraline_models.report.trace import View
from spectraline_schemas.spectra import Floats


def uve(selector: Any, view: View) -> Iterator[Chart]:
    caption = "A band is kept if its coefficient is steadier than that of every noise column."
    real, noise, cutoff = selector.reliability_, selector.noise_reliability_, selector.cutoff_[0]
    name = "Reliability"
    if len(real) > 1:  # One row for each class, each with a cut-off of its own.
        real, noise = (
            np.abs(c) / np.fmax(selector.cutoff_[:, None], 1e-300) for c in (real, noise)
        )
        name, cutoff = "Highest |reliability| ÷ cut-off", 1
    chart = Chart("UVE: bands and noise", caption, y=name)
    (bands,) = chart.axes.plot(view.axis, real.max(axis=0), color=BLUE, lw=1)
    (added,) = chart.axes.plot(view.axis, noise.max(axis=0), color=PALE, lw=0.6, zorder=1)
    for level in (cutoff, -cutoff)[: 1 if len(real) > 1 else 2]:
        line = chart.axes.axhline(level, color=ORANGE, ls="--", lw=1)
    chart.legend({"Bands": bands, "Noise columns": added, "Cut-off": line})
    yield chart.along_spectrum(view.unit)


def monte_carlo_uve(selector: Any, view: View) -> Iterator[Chart]:
    reliability = np.abs(selector.reliability_).max(axis=0)
    yield _by_band(
        "Monte Carlo UVE: reliability", "|Reliability|", reliability, selector.bands_, view
    )
    yield curve("Monte Carlo UVE: error", "Bands", "RMSECV", selector.sizes_, selector.errors_)


def consensus_uve(selector: Any, view: View) -> Iterator[Chart]:
    name = f"Runs of {selector.n_runs} that chose the band"
    yield _by_band("Consensus UVE: counts", name, selector.counts_, selector.bands_, view)
    if selector.informative_:
        accuracy = selector.scoring_ == "accuracy"
        yield curve(
            "Consensus UVE: threshold",
            "Least count",
            "Accuracy (%)" if accuracy else "RMSECV",
            selector.thresholds_,
            selector.scores_ * (100 if accuracy else 1),
            selector.threshold_,
        )


def cars(selector: Any, view: View) -> Iterator[Chart]:
    runs, best = np.arange(len(selector.sizes_)) + 1, selector.best_run_
    yield curve("CARS: bands left", "Run", "Bands", runs, selector.sizes_, best, third=True)
    yield curve("CARS: error", "Run", "RMSECV", runs, selector.errors_, best, third=True)
    caption = "One line for each band; those kept are blue."
    chart = Chart(
        "CARS: coefficient paths", caption, "Run", "Coefficient", size="third", height=2.6
    )
    paths = selector.coefficient_paths_.T
    for lines, shade in (paths, PALE), (paths[selector.bands_], BLUE):
        curves = [np.column_stack([runs, line]) for line in lines]
        chart.axes.add_collection(LineCollection(curves, colors=shade, lw=0.6, rasterized=True))
    chart.axes.axvline(best, color=ORANGE, ls="--", lw=1)
    yield chart.counting()


def vcpa(selector: Any, view: View) -> Iterator[Chart]:
    if len(errors := selector.errors_):
        rounds = np.arange(len(errors)) + 1
        chart = curve("VCPA: error by round", "Round", "Lowest RMSECV", rounds, errors, rounds[-1])
        chart.caption = f"Every subset of the {len(selector.survivors_)} survivors is then tried."
        yield chart


def irf(selector: Any, view: View) -> Iterator[Chart]:
    shares, half = 100 * selector.frequencies_, selector.width_ // 2
    top = np.argsort(-shares, kind="stable")[: selector.n_intervals_]
    centres = view.of_bands(np.arange(len(shares)) + half)
    chart = _by_band("iRF: intervals", "Iterations that held it (%)", shares, top, centres)
    chart.caption = (
        f"Each interval of {selector.width_} bands, at its centre. Those united are blue."
    )
    yield chart
    counts, errors = selector.interval_counts_, selector.errors_
    yield curve("iRF: error", "Intervals united", "RMSECV", counts, errors, selector.n_intervals_)


def spa(selector: Any, view: View) -> Iterator[Chart]:
    sizes = np.arange(len(selector.errors_)) + 1
    yield curve("SPA: error", "Bands", "RMSECV", sizes, selector.errors_, len(selector.bands_))


def intervals(selector: Any, view: View) -> Iterator[Chart]:
    """iPLS, or siPLS with each interval at the best combination that holds it."""
    edges, errors, title = selector.edges_, selector.errors_, "iPLS: error of each interval"
    if hasattr(selector, "combinations_"):
        holds = [(selector.combinations_ == index).any(axis=1) for index in range(len(edges) - 1)]
        errors, title = (
            [errors[mask].min() for mask in holds],
            "siPLS: best error with each interval",
        )
    chart = Chart(title, "Those kept are blue.", y="RMSECV")
    starts, stops = view.axis[edges[:-1]], view.axis[edges[1:] - 1]
    colours = [BLUE if start in selector.bands_ else PALE for start in edges[:-1]]
    chart.axes.bar(starts, errors, stops - starts, align="edge", color=colours, ec=colours, lw=0.5)
    yield _beside_full_spectrum(chart, selector, view)


def moving_window(selector: Any, view: View) -> Iterator[Chart]:
    chart = Chart("MWPLS: error of each window", "The shaded window is kept.", y="RMSECV")
    chart.axes.plot(view.axis, selector.errors_, color=BLUE, lw=1)
    chart.axes.axvspan(*view.axis[selector.bands_[[0, -1]]], color=BLUE, alpha=0.15, lw=0)
    yield _beside_full_spectrum(chart, selector, view)


def loadings(selector: Any, view: View) -> Iterator[Chart]:
    sizes, kept = np.arange(len(selector.errors_)) + 1, len(selector.bands_)
    x = "Components, each giving one band"
    if selector.accuracies_ is not None:
        yield curve(
            "Loadings: accuracy", x, "Accuracy (%)", sizes, 100 * selector.accuracies_, kept
        )
    yield curve("Loadings: error", x, "RMSECV", sizes, selector.errors_, kept)


def most_frequent(selector: Any, view: View) -> Iterator[Chart]:
    title = f"{type(selector.selector).__name__}: selection frequency"
    name = f"Repeats of {selector.n_repeats} that chose it (%)"
    yield _by_band(title, name, 100 * selector.stability_.frequencies, selector.bands_, view)


SELECTORS: Mapping[str, Callable[[Any, View], Iterator[Chart]]] = {
    "UVE": uve,
    "MonteCarloUVE": monte_carlo_uve,
    "ConsensusUVE": consensus_uve,
    "CARS": cars,
    "VCPA": vcpa,
    "IRF": irf,
    "SPA": spa,
    "IPLS": intervals,
    "SiPLS": intervals,
    "MWPLS": moving_window,
    "LoadingBands": loadings,
    "MostFrequentBands": most_frequent,
}
"""By the name of the class, so that a report imports no method that it does not show."""


def curve(
    title: str,
    x: str,
    y: str,
    steps: ArrayLike,
    values: Floats,
    chosen: float | None = None,
    *,
    third: bool = False,
) -> Chart:
    """A search's course, with the step that was chosen. By default that is the lowest."""
    steps = np.asarray(steps)
    at = int(values.argmin() if chosen is None else np.abs(steps - chosen).argmin())
    caption = f"The orange dot marks the choice, at {steps[at]:,}."
    chart = Chart(
        title, caption, x, y, size="third" if third else "half", height=2.6 if third else 3.1
    )
    chart.axes.plot(steps, values, "o-" if len(steps) <= 30 else "-", color=BLUE)
    chart.axes.plot(steps[at], values[at], "o", color=ORANGE, ms=7)
    if 0 < 30 * values.min() < values.max():
        chart.logarithmic("y")
    return chart.counting()


def _by_band(title: str, name: str, values: Floats, kept: ArrayLike, view: View) -> Chart:
    chart = Chart(title, "Those kept are blue.", y=name)
    chart.axes.vlines(view.axis, 0, values, PALE, lw=0.9, rasterized=True)
    kept = np.asarray(kept)
    chart.axes.vlines(view.axis[kept], 0, values[kept], BLUE, lw=1.1, rasterized=True)
    chart.axes.set_ylim(bottom=0)
    return chart.along_spectrum(view.unit)


def _beside_full_spectrum(chart: Chart, selector: Any, view: View) -> Chart:
    line = chart.axes.axhline(selector.full_rmsecv_, color=INK, ls="--", lw=1)
    chart.legend({"All bands": line})
    return chart.along_spectrum(view.unit)
