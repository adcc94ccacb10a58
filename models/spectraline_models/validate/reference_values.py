"""Reference values worked out from a laboratory's raw readings."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats, Spectra


class ImpossibleReading(InputError):
    """Readings that no sample can give. `row` is the first such sample."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


def haugh(mass_g: ArrayLike, *heights_mm: ArrayLike) -> Floats:
    """Haugh units, 100·log10(h − 1.7·w^0.37 + 7.6), from mass w and mean albumen height h."""
    mass, heights = np.asarray(mass_g, dtype=float), np.asarray(heights_mm, dtype=float)
    _refuse((mass <= 0) | (heights <= 0).any(axis=0), "mass and albumen heights must be positive")
    _refuse(heights.max(axis=0) > mass, "give the mass first, in g, and then the heights, in mm")
    argument = heights.mean(axis=0) - 1.7 * mass**0.37 + 7.6
    _refuse(argument <= 0, "the albumen is too low for the mass; give mass in g and heights in mm")
    return np.asarray(100 * np.log10(argument))


def moisture(wet: ArrayLike, dry: ArrayLike, dish: ArrayLike) -> Floats:
    """Percent moisture, 100·(wet − dry) / (wet − dish). Both weighings include the dish."""
    wet, dry, dish = (np.asarray(mass, dtype=float) for mass in (wet, dry, dish))
    _refuse(
        (wet <= dish) | (dry < dish) | (dry > wet),
        "the weighings must fall from wet to dry to the empty dish, and the first two include it",
    )
    return np.asarray(100 * (wet - dry) / (wet - dish))


def log10(count: ArrayLike) -> Floats:
    """The logarithm of a count, such as colony-forming units per gram."""
    count = np.asarray(count, dtype=float)
    _refuse(count <= 0, "a count must be positive; enter the detection limit or leave it empty")
    return np.asarray(np.log10(count))


class Formula(NamedTuple):
    function: Callable[..., Floats]
    n_columns: range
    usage: str


FORMULAS = {
    "haugh": Formula(haugh, range(2, 100), "haugh(mass,h1,h2,h3)"),
    "moisture": Formula(moisture, range(3, 4), "moisture(wet,dry,dish)"),
    "log10": Formula(log10, range(1, 2), "log10(cfu)"),
}


def resolve_target(text: str, spectra: Spectra) -> tuple[str, NDArray[Any]]:
    """The name and values of a target, given as a column or as a formula over columns.

    Formulas are named `haugh`, `moisture` and `log10_<column>`. A gap in a reading leaves a gap.
    """
    heading = spectra.heading(text)
    call = re.fullmatch(r"(\w+)\s*\((.*)\)", text.strip())
    if heading or not call or call[1].lower() not in FORMULAS:
        try:
            return heading or text, spectra.column(text)
        except InputError as error:
            if not call:
                raise
            usages = ", ".join(formula.usage for formula in FORMULAS.values())
            raise InputError(f"{error} The formulas are: {usages}.") from None
    name, arguments = call[1].lower(), [argument.strip() for argument in call[2].split(",")]
    formula = FORMULAS[name]
    if len(arguments) not in formula.n_columns or not all(arguments):
        raise InputError(f"Cannot read the target {text!r}; name its columns as {formula.usage}.")
    columns = [spectra.column(argument) for argument in arguments]
    for argument, column in zip(arguments, columns, strict=True):
        if column.dtype.kind not in "fiu":
            raise InputError(
                f"{spectra.source}: column {argument!r} holds text, but {formula.usage} needs "
                "numbers. Correct the cells that are not numbers, or leave them empty."
            )
    try:
        values = formula.function(*columns)
    except ImpossibleReading as error:
        raise InputError(f"{spectra.source}, sample {spectra.ids[error.row]}: {error}") from None
    return f"log10_{arguments[0]}" if name == "log10" else name, values


def _refuse(impossible: ArrayLike, reason: str) -> None:
    if np.any(impossible):
        raise ImpossibleReading(f"Impossible readings: {reason}.", int(np.argmax(impossible)))
