"""Move a model's gates to where its spectra now are."""

import numpy as np

from spectraline_models.runtime.model import Model
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.operations.gate import plateau
from spectraline_models.runtime.steps import Step
from spectraline_models.training.gates import MARGIN
from spectraline_schemas.spectra import Floats


def regated(model: Model, X: Floats, expected: Floats | None = None) -> list[Step]:
    """The model's steps, with gates that take spectra like X for ordinary.

    A gate keeps its components, since a few spectra cannot give new ones. Its centre moves by the
    mean of X less that of `expected`, the same samples as they used to measure, or else to the mean
    of X. Its limits widen as far as X needs, and never narrow.
    """
    return [
        step._replace(operation=_moved(step.operation, X.astype(np.float64), expected))
        if step.output in model.manifest.gates
        else step
        for step in model.steps
    ]


def _moved(gate: Operation, X: Floats, expected: Floats | None) -> Operation:
    arrays = dict(gate.arrays)
    shifts = X - (arrays["mean"] if expected is None else expected)
    shift = shifts.mean(axis=0)
    arrays["mean"] = arrays["mean"] + shift
    # Each spectrum as it would look had it not helped to find the shift.
    unseen = X + (shifts - shift) / (len(X) - 1)
    reach = np.abs((unseen - arrays["mean"]) @ arrays["probes"]).max(axis=0)
    # The last probe is the contrast, whose limit must stay short of a flat spectrum.
    arrays["probes"] = arrays["probes"] / np.append(np.maximum(1.5 * reach[:-1], 1), 1)
    unlimited = arrays | {"limits": np.array([1, 1, np.inf]), "probes": 0 * arrays["probes"]}
    statistics = np.column_stack([Operation("gate", unlimited).build()(unseen), plateau(X)])
    # One bad spectrum among the few must not open the gate.
    highest = np.minimum(statistics.max(axis=0), 10 * np.median(statistics, axis=0))
    return Operation("gate", arrays | {"limits": np.maximum(arrays["limits"], MARGIN * highest)})
