"""Simulated eggs with a model whose answers are known in closed form."""

import numpy as np

from spectraline_data.formats.writing import write
from spectraline_models.runtime.model import Model
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.steps import chain
from spectraline_schemas.manifest import NumericTarget
from spectraline_schemas.spectra import Spectra
from tests.support.lines import write_line

AXIS = np.linspace(500, 1000, 64)
OUTLETS = {"AA": 1, "A": 2, "B": 3}
RULES = "AA>=72,A>=60,B"


def mean_model(rules=RULES, axis=AXIS, before=(), **fields):
    """Predicts a spectrum's mean."""
    weights = np.full((len(axis), 1), 1 / len(axis))
    mean = Operation("affine", {"weights": weights, "offset": np.zeros(1)})
    target = NumericTarget(name="haugh", output="y", half_width=0.25)
    steps = chain({"selector": list(before), "classifier": [mean]}, "y")
    return Model.from_steps(axis, steps, [target], grades=rules, **fields)


def write_eggs(folder, axis=AXIS):
    """`eggs.model`, and `eggs.csv` in which egg `n` has the level n + 0.5."""
    levels = np.random.default_rng(0).permutation(np.arange(50, 90))
    values = np.repeat(levels[:, None] + 0.5, len(axis), axis=1)
    write(folder / "eggs.csv", Spectra(axis, values, [f"egg{level}" for level in levels]))
    mean_model(axis=axis).save(folder / "eggs.model")


def right_outlet(sample_id):
    level = int(sample_id.removeprefix("egg"))
    return 1 if level >= 72 else 2 if level >= 60 else 3


def egg_line(folder, rate=200, sorter=None, axis=AXIS, **keys):
    """A line that replays the eggs without end, and logs its actions to `actions.log`."""
    write_eggs(folder, axis)
    instrument = {"kind": "replay", "file": "eggs.csv", "rate": rate, "items": 10**9}
    sorter = {"outlets": OUTLETS, "file": "actions.log"} | (sorter or {})
    return write_line(
        folder, keys.pop("instrument", instrument), sorter, model="eggs.model", **keys
    )
