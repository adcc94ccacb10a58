"""Control charts: exponentially weighted moving averages (Roberts, 1959) between limits.

Textbook limits of three standard errors would ring every few hundred items, which on a line is
every few seconds. These lie at a change large enough to act on, six standard errors out or more.
"""

import math
from dataclasses import dataclass, field

from spectraline_schemas.messages.drift import MAX_POINTS

ITEM_WEIGHT = 0.01
"""The average's standard error is √(w / (2 − w)) = 0.07 of one item's deviation."""
LEAST_RISE = 1.25
"""Q over hundreds of bands is so steady that one deviation may be a change of no importance."""
CLEARS_AT = 0.7
"""A signal ends this far from the centre to the limit, so that it does not flicker."""


@dataclass
class ControlChart:
    """With weight w, each observation x moves the value z to z + w(x − z)."""

    weight: float = 1
    centre: float | None = None
    low: float | None = None
    high: float | None = None
    value: float = 0
    signals: bool = False
    count: int = 0
    time_ns: int = 0
    stride: int = 1
    history: list[tuple[int, float]] = field(default_factory=list)
    """Every `stride`-th value. It thins out as it grows, so it always reaches back to the start."""

    @property
    def points(self) -> list[tuple[int, float]]:
        latest = [(self.time_ns, self.value)] if self.count % self.stride else []
        return self.history + latest

    def add(self, time_ns: int, observation: float) -> None:
        if self.centre is None:
            raise ValueError("A chart needs a centre before its first observation.")
        previous = self.value if self.count else self.centre
        self.value = previous + self.weight * (observation - previous)
        self.count, self.time_ns = self.count + 1, time_ns
        limit = self.high if self.value > self.centre else self.low
        allowed = math.inf if limit is None else abs(limit - self.centre)
        self.signals = abs(self.value - self.centre) > allowed * (CLEARS_AT if self.signals else 1)
        if self.count % self.stride == 0:
            self.history.append((time_ns, self.value))
            if len(self.history) == MAX_POINTS:
                self.history, self.stride = self.history[1::2], 2 * self.stride


@dataclass
class Baseline:
    """A running mean and deviation (Welford, 1962)."""

    count: int = 0
    mean: float = 0
    squares: float = 0

    def add(self, observation: float) -> None:
        self.count += 1
        step = observation - self.mean
        self.mean += step / self.count
        self.squares += step * (observation - self.mean)

    @property
    def sd(self) -> float:
        return math.sqrt(self.squares / max(self.count - 1, 1))


def gate_chart(logarithms: Baseline, shift_sd: float) -> ControlChart:
    """For the logarithm of T² or Q, which is near normal. Only a rise is a fault."""
    rise = max(shift_sd * logarithms.sd, math.log(LEAST_RISE))
    return ControlChart(ITEM_WEIGHT, logarithms.mean, high=logarithms.mean + rise)


def reject_chart(rejected: Baseline) -> ControlChart:
    """For 1 when a spectrum is rejected, else 0. Rejecting half is never normal."""
    centre = min(rejected.mean, 0.35)
    return ControlChart(ITEM_WEIGHT / 2, centre, high=centre + 0.15)


def bias_chart(half_width: float) -> ControlChart:
    """For predicted − lab. The 90 % interval is ±1.645σ, and the limits are 4 standard errors."""
    limit = 4 * half_width / 1.645 * math.sqrt(0.2 / 1.8)
    return ControlChart(0.2, 0, -limit, limit)


def miss_chart(expected_share: float) -> ControlChart:
    """For 1 when the lab contradicts the interval or the class, else 0."""
    return ControlChart(0.05, expected_share, high=expected_share + 0.3)
