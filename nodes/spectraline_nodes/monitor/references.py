"""Charts of a lane's references. A new white corrects for an ageing lamp, and so hides it."""

from dataclasses import dataclass, field
from statistics import fmean

from spectraline_models.drift import ControlChart
from spectraline_schemas.messages.context import Reference

DARK_SHARE = 0.05


@dataclass
class ReferenceCharts:
    setup: str = ""
    """References of another instrument or axis cannot be compared, and start the charts anew."""
    brightest: float = 0
    """White − dark, for each millisecond of integration."""
    first_dark: float = 0
    charts: dict[str, ControlChart] = field(default_factory=dict)

    def add(self, reference: Reference, lamp_share: float) -> None:
        dark, white = reference.dark, reference.white
        taken_ns = max(dark.time_ns, white.time_ns) if dark and white else 0
        if not (dark and white) or (self.charts and taken_ns <= self.charts["lamp"].time_ns):
            return
        if (span := fmean(white.counts) - fmean(dark.counts)) <= 0:
            return
        exposure = dict(white.exposure)
        level = span / float(exposure.pop("integration_ms", 1) or 1)
        if (setup := f"{reference.axis} {sorted(exposure.items())}") != self.setup:
            self.setup, self.brightest, self.first_dark = setup, level, fmean(dark.counts)
            self.charts = {
                "lamp": ControlChart(centre=1),
                "dark": ControlChart(centre=0, low=-DARK_SHARE, high=DARK_SHARE),
            }
        self.brightest = max(self.brightest, level)
        self.charts["lamp"].low = lamp_share
        self.charts["lamp"].add(taken_ns, level / self.brightest)
        self.charts["dark"].add(taken_ns, (fmean(dark.counts) - self.first_dark) / span)
