"""What the searches share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats

type Objective = Callable[[Floats, Floats], Floats]
"""From points (m, d) and ceilings (m,) to values (m,).

The search only asks whether a point is below its ceiling, so the objective may stop work on one
that is not, and return any value from the ceiling up.
"""


class Search(NamedTuple):
    point: Floats
    value: float
    history: Floats
    """The lowest value so far, at the start and after each iteration."""


class Box:
    """A search's bounds and objective, and the best point yet, g. A tie keeps the earlier."""

    def __init__(self, objective: Objective, lower: ArrayLike, upper: ArrayLike) -> None:
        self.objective = objective
        self.lower, self.upper = np.asarray(lower, dtype=float), np.asarray(upper, dtype=float)
        self.span = self.upper - self.lower
        if self.span.ndim != 1 or not np.all(np.isfinite(self.span) & (self.span >= 0)):
            raise InputError("A search needs finite bounds, each lower one below its upper one.")
        self.best, self.lowest = self.lower, np.inf
        self.history: list[float] = []

    def clip(self, points: Floats) -> Floats:
        return np.clip(points, self.lower, self.upper)

    def evaluate(self, points: Floats, ceilings: ArrayLike = np.inf) -> Floats:
        """One iteration's values, exact where they are below `ceilings`."""
        values = self.objective(points, np.broadcast_to(ceilings, len(points)))
        values = np.where(np.isnan(values), np.inf, values)
        if values.min() < self.lowest:
            self.best, self.lowest = points[values.argmin()].copy(), float(values.min())
        self.history.append(self.lowest)
        return values


class Tuner(BaseEstimator):
    """A way to search a box for the lowest value."""

    def minimise(
        self, function: Callable[[Floats], float], lower: ArrayLike, upper: ArrayLike
    ) -> Search:
        """Search a plain function of one point."""
        return self.search(lambda points, _: np.array(list(map(function, points))), lower, upper)

    def search(self, objective: Objective, lower: ArrayLike, upper: ArrayLike) -> Search:
        """Search an objective that takes an iteration's points at once."""
        box = Box(objective, lower, upper)
        self._explore(box)
        return Search(box.best, box.lowest, np.array(box.history))

    def _explore(self, box: Box) -> None:
        raise NotImplementedError


class Population(Tuner):
    """`n_agents` points that start uniformly in the box and move `n_iterations` times."""

    def __init__(
        self, n_agents: int = 20, n_iterations: int = 200, random_state: int | None = 0
    ) -> None:
        self.n_agents = n_agents
        self.n_iterations = n_iterations
        self.random_state = random_state

    def _explore(self, box: Box) -> None:
        if self.n_agents < 3 or self.n_iterations < 1:
            raise InputError("A population search needs at least 3 agents and 1 iteration.")
        random = check_random_state(self.random_state)
        agents = box.lower + box.span * random.random((self.n_agents, len(box.span)))
        self._evolve(box, agents, box.evaluate(agents), random)

    def _evolve(self, box: Box, x: Floats, values: Floats, random: RandomState) -> None:
        """Move the agents x (n_agents, d), whose `values` are known."""
        raise NotImplementedError
