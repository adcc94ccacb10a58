"""Particle swarm optimisation (Kennedy and Eberhart 1995, doi:10.1109/ICNN.1995.488968)."""

import numpy as np
from numpy.random import RandomState

from spectraline_models.tune.tuner import Box, Population
from spectraline_schemas.spectra import Floats

INERTIA = 0.2
PULL = 2.0
TOP_SPEED = 0.2
"""As a share of each coordinate's range."""


class ParticleSwarm(Population):
    """v ← 0.2v + 2r(own best − x) + 2r(g − x), then x ← x + v."""

    def _evolve(self, box: Box, x: Floats, values: Floats, random: RandomState) -> None:
        v, own_best, own_lowest = np.zeros_like(x), x.copy(), values
        for _ in range(self.n_iterations):
            r1, r2 = random.random((2, *x.shape))
            v = INERTIA * v + PULL * (r1 * (own_best - x) + r2 * (box.best - x))
            v = np.clip(v, -TOP_SPEED * box.span, TOP_SPEED * box.span)
            x = box.clip(x + v)
            values = box.evaluate(x, own_lowest)
            better = values < own_lowest
            own_best[better], own_lowest[better] = x[better], values[better]
