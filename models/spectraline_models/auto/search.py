"""Try the candidates, blend them, and yield to PLS unless the blend earns its place."""

from collections import Counter
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectraline_models.auto.blend import blend_weights
from spectraline_models.auto.candidates import Candidate, Tests
from spectraline_models.auto.discriminant import discriminant_candidate, wrong
from spectraline_models.auto.kernels import Shape, kernel_candidates
from spectraline_models.auto.latent import pls_candidates
from spectraline_models.auto.views import FEWEST_BANDS, View, quiet_range
from spectraline_models.training.options import Effort
from spectraline_models.validate.folds import Indices
from spectraline_schemas.spectra import Floats

type Family = Literal["pls", "selection", "ridge", "gaussian", "discriminant"]

EFFORTS: tuple[Effort, ...] = ("low", "normal", "high")
NEVER = len(EFFORTS)

# Each view, and the least effort (0, 1 or 2) at which it gets PLS, band selection, ridge
# regression and Gaussian processes. Discriminant analysis comes with the second or the last.
LIBRARY = {
    "": (0, 0, 0, 1),
    "whole": (0, NEVER, 0, NEVER),
    "whole d1-medium": (0, NEVER, 1, NEVER),
    "whole snv": (1, NEVER, 1, NEVER),
    "scaled": (1, NEVER, 1, 2),
    "snv scaled": (1, NEVER, 1, 2),
    "d1-medium scaled": (1, NEVER, 1, 2),
    "snv d1-medium scaled": (1, NEVER, 1, 2),
    "d2-wide scaled": (1, NEVER, 1, 2),
    "snv": (0, 1, 0, 0),
    "d1-narrow": (2, NEVER, 1, NEVER),
    "d1-medium": (0, 0, 0, 1),
    "d1-wide": (1, NEVER, 1, NEVER),
    "d2-narrow": (2, NEVER, 2, NEVER),
    "d2-medium": (0, 2, 0, 2),
    "d2-wide": (1, NEVER, 1, NEVER),
    "snv d1-narrow": (2, NEVER, 2, NEVER),
    "snv d1-medium": (0, 2, 0, 2),
    "snv d1-wide": (1, NEVER, 1, NEVER),
    "snv d2-medium": (1, NEVER, 1, NEVER),
    "snv d2-wide": (2, NEVER, 2, NEVER),
    "d1-medium snv": (1, 2, 0, 0),
    "d2-medium snv": (1, 2, 1, 1),
    "d2-wide snv": (2, NEVER, 2, 2),
    "log": (1, 2, 1, 2),
    "log d1-medium": (1, 2, 1, 2),
    "log snv d1-medium": (1, 2, 1, 1),
}
SHAPES = {
    Shape(32, 0.0, 0.01): 0,
    Shape(32, 0.5, 0.01): 1,
    Shape(32, 0.5, 0.35): 0,
    Shape(10, 1.0, 0.06): 1,
    Shape(32, 0.5, 0.06): 2,
    Shape(20, 1.0, 0.06): 2,
}

# Each family's name, and the share that it must take off the error: gain + luck / √samples.
# Ridge regression is no more flexible than PLS, and steadies it. A model on few bands averages
# less, so drift hurts it most, and a small gain is not worth that.
CHALLENGERS: dict[Family, tuple[str, float, float]] = {
    "ridge": ("ridge regression", -0.03, 0.0),
    "gaussian": ("Gaussian processes", 0.01, 0.0),
    "selection": ("band selection", 0.0, 1.2),
}
LEAST_WEIGHT = 0.005
LEAST_BASE_WEIGHT = 0.1
"""A pretreatment that cannot be folded costs time on the line, so it must count this much."""
MAX_GAUSSIANS = 6
CLEAR_SIGMAS = 1.65
MAX_CLASSES_TO_SELECT = 8
"""More classes need most of the bands between them."""


class Entry(NamedTuple):
    family: Family
    view: View
    candidate: Candidate

    @property
    def name(self) -> str:
        return f"{self.view} → {self.candidate.name}"


def try_candidates(
    X: Floats, Y: Floats, tests: Tests, effort: Effort, positive: bool
) -> list[Entry]:
    """Cross-validate the library. Only spectra that are `positive` have a logarithm."""
    level, n_bands = EFFORTS.index(effort), X.shape[1]
    widths = {max(n_bands // 40, 3), max(n_bands // 12, 3), 1} if n_bands >= FEWEST_BANDS else {1}
    neighbourhoods = sorted(widths, key=lambda width: (width == 1, width))[: level + 1]
    if Y.shape[1] > MAX_CLASSES_TO_SELECT:
        neighbourhoods = []
    shapes = [shape for shape, least in SHAPES.items() if least <= level]
    trim = quiet_range(X)
    wanted: dict[View, NDArray[np.bool_]] = {}
    for text, least_efforts in LIBRARY.items():
        view = View.parse(text, n_bands, trim)
        wanted[view] = wanted.get(view, False) | (np.array(least_efforts) <= level)
    entries = []
    for view, (pls, selection, ridge, gaussian) in wanted.items():
        if not (pls or ridge) or (view.absorbance and not positive):
            continue
        Z = view.standardised(X)[0]
        if pls:
            plain, *selected = pls_candidates(Z, Y, tests, neighbourhoods if selection else [])
            entries += [Entry("pls", view, plain), *(Entry("selection", view, c) for c in selected)]
        if ridge:
            plain, *curved = kernel_candidates(Z, Y, tests, shapes if gaussian else [])
            entries += [Entry("ridge", view, plain), *(Entry("gaussian", view, c) for c in curved)]
        if (selection or gaussian) and Y.shape[1] > 2:
            entries.append(Entry("discriminant", view, discriminant_candidate(Z, Y, tests)))
    return entries


def choose(entries: list[Entry], n_samples: int, most: int) -> tuple[Floats, str]:
    """Each entry's weight, with at most `most` above zero, and the reason in a sentence.

    The start is PLS, averaged over its better pretreatments. Each other family then joins only
    if the blend gains enough by it under both tests.
    """
    residuals = np.array([entry.candidate.residuals.reshape(2, -1) for entry in entries])
    families = np.array([entry.family for entry in entries])
    allowed = families == "pls"
    # In units of the best PLS's error, so that each test has an equal say.
    residuals /= np.linalg.norm(residuals[allowed], axis=2).min(axis=0)[:, None].clip(min=1e-12)

    def blended(allowed: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        weights = _pruned_blend(entries, residuals, allowed, n_samples, most)
        return weights, np.linalg.norm(np.tensordot(weights, residuals, 1), axis=1)

    weights, errors = blended(allowed)
    start, joined = errors, []
    for family, (name, gain, luck) in CHALLENGERS.items():
        if family not in families:
            continue
        trial, reached = blended(allowed | (families == family))
        better = np.all(reached < errors * (1 - gain - luck / np.sqrt(n_samples)))
        if better and trial[families == family].any():
            weights, errors, allowed = trial, reached, allowed | (families == family)
            joined.append(name)
    if not joined:
        return weights, "Nothing beat PLS both on dealt folds and on blocks of consecutive rows."
    dealt, blocks = errors / start
    return weights, (
        f"With {' and '.join(joined)}, the error was {dealt:.2f} times that of PLS alone on dealt "
        f"folds, and {blocks:.2f} times on blocks of consecutive rows."
    )


def overrule(entries: list[Entry], weights: Floats, Y: Floats) -> tuple[Floats, str] | None:
    """As `choose`, if a discriminant analysis classifies clearly better than the chosen blend.

    It gives odds rather than fitted values, so it cannot join a blend. The test is McNemar's.
    """
    rivals = [index for index, entry in enumerate(entries) if entry.family == "discriminant"]
    if not rivals:
        return None
    residuals = np.array([entry.candidate.residuals for entry in entries])
    best = min(rivals, key=lambda index: np.linalg.norm(residuals[index]))
    blend, rival = wrong(Y, np.tensordot(weights, residuals, 1)), wrong(Y, residuals[best])
    gains = blend - rival
    if np.any(gains.sum(axis=1) <= CLEAR_SIGMAS * np.linalg.norm(gains, axis=1)):
        return None
    return np.eye(len(entries))[best], (
        f"Discriminant analysis misclassified {rival.mean():.0%} of the rows, against "
        f"{blend.mean():.0%} for the best blend."
    )


def _pruned_blend(
    entries: list[Entry], residuals: Floats, allowed: NDArray[np.bool_], n_samples: int, most: int
) -> Floats:
    """A blend without the members that would cost more time than they are worth."""
    flat = residuals.reshape(len(entries), -1)
    sizes = Counter(entry.family for entry in entries)
    shares = np.array([1 / sizes[entry.family] for entry in entries])
    weights = np.zeros(len(entries))
    weights[allowed] = blend_weights(flat[allowed], shares[allowed], n_samples)

    bases: dict[View, float] = {}
    for entry, weight in zip(entries, weights, strict=True):
        bases[entry.view.base] = bases.get(entry.view.base, 0) + weight
    kept: list[int] = []
    for index in np.argsort(-weights, kind="stable"):
        entry = entries[index]
        crowded = sum(entries[other].family == "gaussian" for other in kept) >= MAX_GAUSSIANS
        worthwhile = weights[index] >= LEAST_WEIGHT and bases[entry.view.base] >= LEAST_BASE_WEIGHT
        if not kept or (worthwhile and not (crowded and entry.family == "gaussian")):
            kept.append(int(index))
    kept = kept[:most]
    # A family's survivors inherit its prior share.
    survivors = Counter(entries[index].family for index in kept)
    shares = np.array([1 / survivors[entries[index].family] for index in kept])
    weights[:] = 0
    weights[kept] = blend_weights(flat[kept], shares, n_samples)
    return weights


def search_rows(y: NDArray[Any], groups: Indices, limit: int, seed: int | None) -> Indices:
    """At most `limit` rows to search on, in file order, drawn evenly over groups and classes."""
    if len(y) <= limit:
        return np.arange(len(y))
    order = np.random.default_rng(seed).permutation(len(y))
    turns = _turns(groups[order])
    if y.dtype.kind != "f":
        turns[_turns(np.unique(y, return_inverse=True)[1][order]) < 5] = -1
    return np.sort(order[np.argsort(turns, kind="stable")[:limit]])


def _turns(codes: Indices) -> Indices:
    """For each code, how many times it has come before."""
    order = np.argsort(codes, kind="stable")
    turns = np.empty_like(order)
    turns[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return turns
