"""Grid search."""

from itertools import product

import numpy as np

from spectraline_models.tune.tuner import Box, Tuner
from spectraline_schemas.errors import InputError

MAX_POINTS = 1_000_000


class Grid(Tuner):
    """Try every point `step` apart. A tie takes the smaller first coordinate, then the second."""

    def __init__(self, step: float = 1.0) -> None:
        self.step = step

    def _explore(self, box: Box) -> None:
        if not self.step > 0 or np.prod(box.span / self.step + 1) > MAX_POINTS:
            raise InputError(f"A grid holds at most {MAX_POINTS:,} points; choose a larger step.")
        counts = (box.span / self.step + 1e-9).astype(int) + 1
        *outer, inner = (
            low + self.step * np.arange(count) for low, count in zip(box.lower, counts, strict=True)
        )
        for start in product(*outer):
            box.evaluate(np.array([(*start, last) for last in inner]), box.lowest)
