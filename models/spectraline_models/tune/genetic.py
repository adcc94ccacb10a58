"""A real-coded genetic algorithm with blend crossover (Eshelman and Schaffer 1993)."""

import numpy as np
from numpy.random import RandomState

from spectraline_models.tune.tuner import Box, Population
from spectraline_schemas.spectra import Floats

CROSSOVER = 0.8
MUTATION = 0.1
MUTATION_SD = 0.1
"""As a share of each coordinate's range."""


class GeneticAlgorithm(Population):
    """Two-way tournaments choose parents a and b; the best point always survives."""

    def _evolve(self, box: Box, x: Floats, values: Floats, random: RandomState) -> None:
        for _ in range(self.n_iterations):
            one, other = random.randint(len(x), size=(2, 2, len(x)))
            a, b = x[np.where(values[one] <= values[other], one, other)]
            crossed = random.random((len(x), 1)) < CROSSOVER
            mutated = random.random(x.shape) < MUTATION
            x = a + crossed * (2 * random.random(x.shape) - 0.5) * (b - a)
            x = box.clip(x + mutated * random.normal(0, MUTATION_SD * box.span, x.shape))
            x[0] = box.best
            values = box.evaluate(x)
