"""Fitting an instrument's spectra to a model, the same where it is checked and where it is done."""

import numpy as np

from spectraline_models.runtime.adapter import Adapter
from spectraline_models.runtime.model import Model
from spectraline_schemas.messages.context import Axis, Reference


def make_adapter(model: Model, axis: Axis, reference: Reference | None) -> Adapter:
    """Raises InputError if the model does not fit."""
    dark = np.array(reference.dark.counts) if reference and reference.dark else None
    white = np.array(reference.white.counts) if reference and reference.white else None
    return model.adapter(np.array(axis.positions), axis.unit, axis.quantity, dark, white)
