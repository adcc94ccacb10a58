"""Multiplicative scatter correction (Geladi and others 1985, doi:10.1366/0003702854248656)."""

from spectraline_models.pretreat.emsc import EMSC


class MSC(EMSC):
    """Fit x ≈ a + b·m, where m is the mean training spectrum, and return (x − a) / b."""

    order = 0
    axis = None

    def __init__(self) -> None:
        """There is nothing to set: this is EMSC with a constant baseline."""
