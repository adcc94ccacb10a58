"""Steps, bands and splits, in the words of a paper rather than of a recipe file."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from spectraline_models.recipes.schema import Recipe
from spectraline_models.training.fitting import Fit
from spectraline_models.training.holding_out import split_method
from spectraline_models.training.problem import Problem

ACRONYMS = (
    "SNV MSC EMSC UVE CARS VCPA iRF SPA iPLS siPLS MWPLS PCA VMD PLS KNN SVC SVR GBDT Monte Carlo"
)
SPELLINGS = {word.lower(): word for word in ACRONYMS.split()}
PHRASES = {
    "min-max": "min-max scaling",
    "mean-centre": "mean centring",
    "dark-white": "dark and white correction",
    "irf-cars": "iRF-CARS",
    "irf-vcpa": "iRF-VCPA",
    "loadings": "bands from loadings",
    "stepwise": "stepwise regression",
}
FILTERS = ("Savitzky-Golay smoothing", "first derivative", "second derivative")
SPLITS = {"spxy": "SPXY", "kennard-stone": "Kennard-Stone"}


def step_name(method: str, estimator: Any) -> str:
    if method == "savitzky-golay":
        order, window = estimator.derivative, getattr(estimator, "window_", estimator.window)
        name = FILTERS[order] if order < len(FILTERS) else f"derivative {order}"
        return f"{name} ({window})" if window else name
    if method == "pls" and hasattr(estimator, "classes_"):
        return "PLS-DA"
    words = method.replace("-", " ").split()
    return PHRASES.get(method) or " ".join(SPELLINGS.get(word, word) for word in words)


def chain_name(fit: Fit) -> str:
    links = [link._replace(method=step_name(link.method, link.estimator)) for link in fit.links]
    return str(replace(fit, links=links))


def sequence_names(recipe: Recipe) -> dict[str, str]:
    """The pretreatments that a recipe tries, by the names of their trials."""
    return {
        " → ".join(map(str, steps)): " → ".join(step_name(s.method, s.make(False)) for s in steps)
        for steps in recipe.try_pretreatments
    }


def ranges_name(ranges: Iterable[tuple[float, float]]) -> str:
    """Such as "1100–1158, 1908"."""
    return ", ".join("–".join(f"{end:.5g}" for end in dict.fromkeys(ends)) for ends in ranges)


def split_name(problem: Problem) -> str:
    if method := split_method(problem.spectra, problem.options):
        return f"{SPLITS.get(method, method)} split"
    return f"as column “{problem.options.split}” says"
