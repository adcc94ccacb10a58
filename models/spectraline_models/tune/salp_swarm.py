"""The salp swarm algorithm (Mirjalili and others 2017, doi:10.1016/j.advengsoft.2017.07.002)."""

import numpy as np
from numpy.random import RandomState

from spectraline_models.tune.tuner import Box, Population
from spectraline_schemas.spectra import Floats


class SalpSwarm(Population):
    """Half the chain leaps around the best point, ever less far; each of the rest follows."""

    def _evolve(self, box: Box, x: Floats, values: Floats, random: RandomState) -> None:
        n_leaders = len(x) // 2
        for t in range(1, self.n_iterations + 1):
            c1 = 2 * np.exp(-((4 * t / self.n_iterations) ** 2))
            c2, c3 = random.random((2, n_leaders, x.shape[1]))
            x[:n_leaders] = box.best + np.where(c3 < 0.5, c1, -c1) * (box.span * c2 + box.lower)
            for i in range(n_leaders, len(x)):
                x[i] = (x[i] + x[i - 1]) / 2
            x = box.clip(x)
            box.evaluate(x, box.lowest)
