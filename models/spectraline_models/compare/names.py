"""Steps, bands and splits, in the words of a paper rather than of a recipe file."""

from collections.abc import Iterable
from dataclasses import replace

from spectraline_models.training.fitting import Fit, Link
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


def step_name(link: Link) -> str:
    if link.method == "savitzky-golay":
        order = link.estimator.derivative
        name = FILTERS[order] if order < len(FILTERS) else f"derivative {order}"
        return f"{name} ({link.estimator.window_})"
    if link.method == "pls" and hasattr(link.estimator, "classes_"):
        return "PLS-DA"
    words = link.method.replace("-", " ").split()
    return PHRASES.get(link.method) or " ".join(SPELLINGS.get(word, word) for word in words)


def chain_name(fit: Fit) -> str:
    return str(replace(fit, links=[link._replace(method=step_name(link)) for link in fit.links]))


def ranges_name(ranges: Iterable[tuple[float, float]]) -> str:
    """Such as "1100–1158, 1908"."""
    return ", ".join("–".join(f"{end:.5g}" for end in dict.fromkeys(ends)) for ends in ranges)


def split_name(problem: Problem) -> str:
    how = problem.options.split or "random"
    if how.casefold() in map(str.casefold, problem.spectra.columns):
        return f"as column “{how}” says"
    return f"{how} split"
