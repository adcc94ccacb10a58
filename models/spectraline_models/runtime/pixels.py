"""A model that was trained on mean spectra, applied to single pixels."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spectraline_models.runtime.adapter import Adapter
from spectraline_models.runtime.model import Model
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.predictions import Labels, Numeric
from spectraline_models.runtime.reduction import reduce_model
from spectraline_models.runtime.steps import BLOCK_VALUES, MOST_ROWS
from spectraline_schemas.manifest import SPECTRUM, ClassTarget
from spectraline_schemas.spectra import Floats

N_LEVELS = 8
PAIRS_PER_LEVEL = 64
SIGMAS = 5
"""How far above its median a pixel's noise may be."""
LIGHTING = 0.07
"""The spread of shade and of sheen over a curved surface, as a share of the mean spectrum."""
SHARES = np.array([1, 0.7, 0.5, 0.35, 0.25, 0.15])
NOISE_SPECTRA = 128


class Neighbours(NamedTuple):
    """The spectra of pairs of nearby pixels, and the level of light at each pair."""

    left: NDArray[np.float32]
    right: NDArray[np.float32]
    levels: Floats


class PixelResults(NamedTuple):
    values: Floats
    """A column for each target: its value, or its class's position. NaN for an invalid row."""
    gates: Floats
    """T² and Q, as multiples of their limits for mean spectra."""


class PixelModel:
    """A model whose gates expect a camera's noise, as these neighbouring pixels show it."""

    def __init__(self, model: Model, adapt: Adapter, neighbours: Neighbours) -> None:
        with np.errstate(invalid="ignore"):
            noise = (adapt(neighbours.left) - adapt(neighbours.right)) / np.sqrt(2)
        model = _with_pixel_gates(model, noise[np.isfinite(noise).all(axis=1)])
        self._model, self._adapt, self._reduction = model, adapt, reduce_model(model)
        self.is_cheap = self._reduction is not None and not any(
            step.operation.name in ("kernel", "neighbours", "trees") for step in model.steps
        )
        """Whether a pixel takes less time to predict than to fetch."""
        self.limits = PixelLimits.measure(self, neighbours)

    def run(self, blocks: Iterable[NDArray[np.float32]]) -> PixelResults:
        """Predict the rows of all blocks. Each should be small enough for the processor's cache."""
        if reduction := self._reduction:
            rows = np.concatenate([reduction.coordinates(self._adapt(block)) for block in blocks])
            # Over fewer rows, NumPy's calls are so short that threads only wait for each other.
            at_once = BLOCK_VALUES // rows.shape[1] if self.is_cheap else MOST_ROWS
            arrays = reduction.model.run_all(rows, reduction.equivalents, at_once)
        else:
            parts = [self._model.run_all(np.ascontiguousarray(b), self._adapt) for b in blocks]
            arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        manifest = self._model.manifest
        columns = [
            np.where(np.isfinite(scores).all(axis=1), scores.argmax(axis=1), np.nan)
            if isinstance(target, ClassTarget)
            else scores[:, 0]
            for target, scores in ((target, arrays[target.output]) for target in manifest.targets)
        ]
        none = np.zeros((len(columns[0]), 2), np.float32)
        gates = reduce(np.maximum, (arrays[name] for name in manifest.gates), none)
        return PixelResults(np.stack(columns, dtype=np.float32).T, gates)


@dataclass(frozen=True, eq=False)
class PixelLimits:
    """Gate limits, widened by what a camera's noise adds at each level of light.

    T² and Q are squared lengths, to which independent noise adds its own. The length of that
    noise is nearly normal, so its quartiles tell how far it can go.
    """

    levels: Floats
    limits: Floats
    """Of T² and Q at each level, shape (2, n_levels)."""

    @classmethod
    def measure(cls, model: PixelModel, neighbours: Neighbours) -> Self:
        left, right, levels = neighbours
        a, b, middle = (model.run([X]).gates for X in (left, right, (left + right) / 2))
        # For a quadratic form g, g(m + d) + g(m − d) − 2g(m) = 2g(d): the noise of one pixel.
        with np.errstate(invalid="ignore"):
            noise = np.sqrt((a + b - 2 * middle).clip(0))
        usable = np.isfinite(noise).all(axis=1)
        if not usable.any():
            return cls(np.zeros(1), np.ones((2, 1)))
        noise, levels = noise[usable], levels[usable]
        n_levels = np.clip(len(levels) // PAIRS_PER_LEVEL, 1, N_LEVELS)
        groups = np.array_split(np.argsort(levels), n_levels)
        medians = np.array([np.median(noise[group], axis=0) for group in groups])
        ratios = [noise[g] / np.maximum(m, 1e-9) for g, m in zip(groups, medians, strict=True)]
        # Quartiles and a cap, since some pairs lie on the very things that gates are to find.
        sd = (np.quantile(np.concatenate(ratios), 0.75, axis=0) - 1).clip(0, 0.6) / 0.674
        medians = np.minimum(medians, 3 * np.median(noise, axis=0))
        centres = np.array([np.median(levels[group]) for group in groups])
        return cls(centres, 1 + ((medians * (1 + SIGMAS * sd)) ** 2).T)

    def exceeded(self, gates: Floats, levels: Floats) -> NDArray[np.bool_]:
        """Which pixels are outliers."""
        lowest = self.limits.min(axis=1).tolist()
        outliers: NDArray[np.bool_] = (gates[:, 0] > lowest[0]) | (gates[:, 1] > lowest[1])
        limits = [np.interp(levels[outliers], self.levels, row) for row in self.limits]
        outliers[outliers] = (gates[outliers] > np.transpose(limits)).any(axis=1)
        return outliers


def _with_pixel_gates(model: Model, noise: Floats) -> Model:
    """Add to each gate's covariance what varies from one pixel to the next.

    That is noise, shade (which scales a spectrum) and sheen (which lifts it), but the last two
    only as far as the predictions bear them. The tests of level and clipping are the masks' job.
    """
    steps = list(model.steps)
    for index, step in enumerate(steps):
        if step.operation.name != "gate" or step.inputs != (SPECTRUM,):
            continue
        arrays = step.operation.arrays
        mean, variances = arrays["mean"], arrays["variances"]
        changes = [LIGHTING * mean, np.full_like(mean, LIGHTING * abs(mean).mean())]
        harmless = [part for c in changes if (part := _harmless(model, mean, c, noise)).any()]
        sources = np.column_stack([arrays["loadings"] * np.sqrt(variances), *harmless])
        loadings, spreads, _ = np.linalg.svd(sources, full_matrices=False)
        rest = noise - noise @ loadings @ loadings.T  # Neighbours also differ in earnest.
        noise_variance = np.median(np.mean(rest**2, axis=1)) if len(rest) else 0
        widened = {
            "mean": mean,
            "loadings": loadings,
            "variances": np.maximum(spreads**2, variances.min()) + noise_variance,
            "limits": np.array([*arrays["limits"][:2], len(mean)]),
            "probes": np.zeros((len(mean), 1)),
        }
        steps[index] = step._replace(operation=Operation("gate", widened))
    return model.derive("for pixels", steps=steps)


def _harmless(model: Model, mean: Floats, change: Floats, noise: Floats) -> Floats:
    """As much of a change as the predictions bear at three times its size. Perhaps none.

    They bear what leaves each class alone, and moves each value by less than its interval or than
    a pixel's noise does anyway.
    """
    changed = mean - 3 * SHARES[:, None] * change
    spectra = np.vstack([mean, changed, mean + noise[:: 1 + len(noise) // NOISE_SPECTRA]])
    is_borne, end = np.ones(len(SHARES), bool), 1 + len(SHARES)
    for target in model.judge(model.run_all(spectra)).targets.values():
        match target:
            case Labels(label, _):
                is_borne &= np.asarray(label[1:end]) == label[0]
            case Numeric(value, _, high):
                moves = abs(value - value[0])
                noise_sd = np.median(moves[end:]) / 0.674 if len(noise) else 0
                bearable = max(high[0] - value[0], 3 * noise_sd, 1e-4 * abs(value[0]))
                is_borne &= moves[1:end] <= bearable
    return change * float(SHARES[is_borne].max(initial=0))
