"""The sorter's knowledge of an instrument's monotonic clock."""

DRIFT = 2e-4
"""How fast two clocks may part: twice what ordinary crystals are sold at."""


class ClockOffset:
    """Bounds on the sorter's clock minus the instrument's.

    The instrument read its clock between the sending of a ping and the arrival of its pong.
    """

    def __init__(self, sent_ns: int, remote_ns: int, arrived_ns: int) -> None:
        self._low, self._high = sent_ns - remote_ns, arrived_ns - remote_ns
        self._at_ns = sent_ns

    def bounds(self, now_ns: int) -> tuple[int, int]:
        slack = int(abs(now_ns - self._at_ns) * DRIFT)
        return self._low - slack, self._high + slack

    def tighten_with(self, earlier: ClockOffset) -> None:
        low, high = earlier.bounds(self._at_ns)
        # Bounds that contradict each other mean that a host was suspended: trust the newer.
        if low <= self._high and self._low <= high:
            self._low, self._high = max(self._low, low), min(self._high, high)
