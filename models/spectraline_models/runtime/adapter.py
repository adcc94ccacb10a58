"""From what an instrument or a file gives to the axis and quantity that a model was trained on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import AxisUnit, Floats, Quantity

type Adapter = Callable[[NDArray[Any]], NDArray[np.float32]]
type Conversion = Callable[[Floats], Floats]

DARKEST = 1e-6
"""Less light than this fraction counts as this much, so that its logarithm is finite."""
ROUNDING = 0.02
"""Positions within this fraction of a band spacing are the same: files round them."""
MAX_DEAD_SHARE = 0.1
MAX_BRIDGED = 3
"""Bands that may be missing side by side. A line across more hides what lay there."""


class NeedsReferences(InputError):
    """Counts came without the dark and white references that the model needs."""


def absorbance(fraction: Floats) -> Floats:
    """−log10 of reflectance or transmittance."""
    result: Floats = -np.log10(np.maximum(fraction, DARKEST))
    return result


def kubelka_munk(reflectance: Floats) -> Floats:
    """(1 − R)² / 2R."""
    result: Floats = (1 - reflectance) ** 2 / (2 * np.maximum(reflectance, DARKEST))
    return result


def correction(dark: Floats, white: Floats) -> Conversion:
    """(I − dark) / (white − dark), with NaN for bands in which white is not above dark."""
    span = np.asarray(white, dtype=np.float64) - dark
    gain = 1 / np.where(span > 0, span, np.nan)
    return lambda counts: (counts - np.asarray(dark, dtype=np.float64)) * gain


def interpolation(source: Floats, target: Floats) -> tuple[NDArray[np.intp], Floats]:
    """For each target position, the ascending source's band below it, and the next one's weight."""
    below = np.clip(np.searchsorted(source, target, side="right") - 1, 0, max(len(source) - 2, 0))
    spacing = source[np.minimum(below + 1, len(source) - 1)] - source[below]
    weight = np.clip((target - source[below]) / np.where(spacing > 0, spacing, np.inf), 0, 1)
    return below, weight


# To and from the fraction of light that the sample returns or passes.
_FRACTIONS: dict[Quantity, tuple[Conversion | None, Conversion | None]] = {
    "reflectance": (None, None),
    "transmittance": (None, None),
    "reflectance_percent": (lambda X: X / 100, lambda X: X * 100),
    "transmittance_percent": (lambda X: X / 100, lambda X: X * 100),
    "absorbance": (lambda X: 10.0**-X, absorbance),
    "kubelka_munk": (lambda X: 1 + X - np.sqrt(X * X + 2 * X), kubelka_munk),
}
_REFLECTED = {"reflectance", "reflectance_percent", "kubelka_munk"}
_TRANSMITTED = {"transmittance", "transmittance_percent"}


def make_adapter(
    model_axis: Floats,
    model_unit: AxisUnit,
    model_quantity: Quantity | None,
    axis: Floats,
    unit: AxisUnit,
    quantity: Quantity | None,
    dark: Floats | None = None,
    white: Floats | None = None,
) -> Adapter:
    """A function from (n, len(axis)) values to the model's float32 input."""
    axis = np.asarray(axis, dtype=np.float64)
    steps: list[Conversion] = []
    live = np.ones(len(axis), dtype=bool)
    if quantity == "counts" and model_quantity not in ("counts", "irradiance"):
        if dark is not None and white is not None:
            if np.shape(dark) != axis.shape or np.shape(white) != axis.shape:
                raise InputError(
                    f"The references do not have the spectra's {len(axis)} bands; take them again."
                )
            steps.append(correction(dark, white))
            live = np.asarray(white) > dark
            quantity = "transmittance" if model_quantity in _TRANSMITTED else "reflectance"
        elif model_quantity is not None:
            raise NeedsReferences(
                f"The spectra are counts but the model needs {model_quantity}; "
                "give a dark and a white reference."
            )
    steps += _conversions(quantity, model_quantity)
    with np.errstate(divide="ignore"):
        positions = axis if unit == model_unit else 1e7 / axis  # nm = 10⁷ / cm⁻¹, and back.
    steps += _resampling(positions, live, model_axis, model_unit)

    def adapt(values: NDArray[Any]) -> NDArray[np.float32]:
        if values.ndim != 2 or values.shape[1] != len(axis):
            raise InputError(f"Expected rows of {len(axis)} bands, but got shape {values.shape}.")
        if not steps and values.dtype == np.float32:
            return values
        with np.errstate(all="ignore"):
            # Files hold float64 and the bus float32: start from the same numbers.
            X: Floats = values.astype(np.float32, copy=False)
            if steps:
                X = np.where(np.isinf(X), np.nan, X.astype(np.float64))
            for step in steps:
                X = step(X)
            return X.astype(np.float32, copy=False)

    return adapt


def _conversions(given: Quantity | None, wanted: Quantity | None) -> list[Conversion]:
    if given is None or wanted is None or given == wanted:
        return []
    pair = {given, wanted}
    if not pair <= _FRACTIONS.keys() or (pair & _REFLECTED and pair & _TRANSMITTED):
        raise InputError(
            f"The spectra are {given}, which cannot be turned into the model's {wanted}; "
            f"measure {wanted}, or train a model on {given}."
        )
    return [step for step in (_FRACTIONS[given][0], _FRACTIONS[wanted][1]) if step]


def _resampling(
    positions: Floats, live: NDArray[np.bool_], target: Floats, unit: AxisUnit
) -> list[Conversion]:
    """Linear interpolation onto `target`, bridging the odd dead band."""
    slack = ROUNDING * (np.diff(target).min() if len(target) > 1 else 1)
    if positions.min() > target[0] + slack or positions.max() < target[-1] - slack:
        raise InputError(
            f"The spectra cover {positions.min():g} to {positions.max():g} {unit} but the model "
            f"needs {target[0]:g} to {target[-1]:g} {unit}; retrain with a --range inside both."
        )
    _check_holes(np.sort(positions), target, float(slack), unit)
    needed = (positions >= target[0] - slack) & (positions <= target[-1] + slack)
    if not live.any() or np.sum(needed & ~live) > MAX_DEAD_SHARE * needed.sum():
        raise InputError(
            f"The white reference is no brighter than the dark in {np.sum(needed & ~live)} of the "
            "model's bands; check the lamp and take both references again."
        )
    columns = np.flatnonzero(live)[np.argsort(positions[live], kind="stable")]
    source = positions[columns]
    below, weight = interpolation(source, target)
    nearest = below + (weight > 0.5)
    if np.all(np.abs(source[nearest] - target) <= slack):
        kept = columns[nearest]
        if np.array_equal(kept, np.arange(len(positions))):
            return []
        return [lambda X: X.take(kept, axis=1)]
    left, right = columns[below], columns[np.minimum(below + 1, len(columns) - 1)]
    return [lambda X: X.take(left, axis=1) * (1 - weight) + X.take(right, axis=1) * weight]


def _check_holes(source: Floats, target: Floats, slack: float, unit: AxisUnit) -> None:
    """Refuse a step of the source that skips bands both of its own grid and of the model's."""
    steps = np.diff(source)
    inside = target.searchsorted(source[1:] - slack) - target.searchsorted(source[:-1] + slack)
    for at in np.flatnonzero(inside > MAX_BRIDGED).tolist():
        sides = (steps[max(at - 5, 0) : at], steps[at + 1 : at + 6])
        usual = max((np.median(side) for side in sides if len(side)), default=np.inf)
        # Where the model has the same hole, only its edges differ.
        is_deep = (target > source[at] + usual) & (target < source[at + 1] - usual)
        if steps[at] > (MAX_BRIDGED + 1.5) * usual and is_deep.any():
            raise InputError(
                f"The spectra have no bands between {source[at]:g} and {source[at + 1]:g} {unit}, "
                f"where the model has {inside[at]}; put them back, or train without them too."
            )
