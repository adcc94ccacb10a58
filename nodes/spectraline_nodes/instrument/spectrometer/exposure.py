"""Finding an integration time that suits what is before the spectrometer."""

import numpy as np

from spectraline_nodes.instrument.spectrometer.unit import Unit
from spectraline_schemas.errors import InputError

TARGET = 0.75
"""Of full scale, for the brightest pixel. It leaves room for a brighter item or lamp."""
DIMMEST = 0.05
"""Of full scale, between the darkest and the brightest pixel."""
TRIES = 12


def find_exposure(unit: Unit, longest_ms: float) -> None:
    """Leave the unit at the time found. Counts above the dark level grow in step with the time."""
    for tries_left in reversed(range(TRIES)):
        frame = unit.frame()
        saturated, tried_ms = unit.saturates(frame), unit.integration_ms
        floor = float(np.percentile(frame, 0.5))
        signal = float(frame[unit.used].max()) - floor
        factor = 0.25 if saturated else (TARGET * unit.full_scale - floor) / max(signal, 1)
        if not tries_left or (abs(factor - 1) < 0.03 and tried_ms <= longest_ms):
            break
        unit.expose(max(unit.shortest_ms, min(tried_ms * np.clip(factor, 0.25, 8), longest_ms)))
        if unit.integration_ms == tried_ms:
            break
    if saturated:
        raise InputError(f"It saturates even at {tried_ms:g} ms. Dim the lamp or add a filter.")
    if signal < DIMMEST * unit.full_scale:
        raise InputError(
            f"Even {tried_ms:g} ms, the longest that fits, gives {signal / unit.full_scale:.1%} of "
            "full scale. Check the lamp and the fibre, or lower `scans`."
        )
