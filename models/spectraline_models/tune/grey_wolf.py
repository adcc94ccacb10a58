"""The grey wolf optimiser (Mirjalili and others 2014, doi:10.1016/j.advengsoft.2013.12.007)."""

import numpy as np
from numpy.random import RandomState

from spectraline_models.tune.tuner import Box, Population
from spectraline_schemas.spectra import Floats


class GreyWolf(Population):
    """Each wolf moves to the mean of P − a(2r − 1)·|2rP − x| over three leaders P.

    The leaders are the three best points seen. The authors' code ignores ties, which on the
    plateaus of an accuracy can leave two leaders at the origin.
    """

    def _evolve(self, box: Box, x: Floats, values: Floats, random: RandomState) -> None:
        leaders, standings = x[:0], values[:0]
        for t in range(self.n_iterations):
            leaders, standings = np.vstack([leaders, x]), np.append(standings, values)
            top = np.argsort(standings, kind="stable")[:3]
            leaders, standings = leaders[top], standings[top]
            a, P = 2 * (1 - t / self.n_iterations), leaders[:, None]
            r1, r2 = random.random((2, 3, *x.shape))
            x = box.clip(np.mean(P - a * (2 * r1 - 1) * np.abs(2 * r2 * P - x), axis=0))
            values = box.evaluate(x, standings[-1])
