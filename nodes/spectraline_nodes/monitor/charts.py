"""What each control chart is called, and what its alarm tells an operator to do."""

import math

from spectraline_models.drift import ControlChart
from spectraline_schemas.messages.drift import Chart

_CHECK = (
    "Clean the window and take new references. If the product has changed, check the model with "
    "lab samples, then accept the change on the Drift page or with `spectraline drift --accept`."
)
_RECALIBRATE = "Take new references. If that does not help, adjust or retrain the model."
_WORDS = {
    "t2": (
        "T², as a share of its limit",
        f"The spectra have moved within the model (T²). {_CHECK}",
    ),
    "q": (
        "Q, as a share of its limit",
        f"The spectra show something new to the model (Q). {_CHECK}",
    ),
    "rejects": ("Share of spectra rejected", f"Many spectra are rejected. {_CHECK}"),
    "lamp": (
        "White reference, as a share of the brightest",
        "The white reference has dimmed. Clean the tile and the window, or replace the lamp.",
    ),
    "dark": (
        "Change of the dark, as a share of the white",
        "The dark reference has moved. Check for stray light, and the spectrometer's temperature.",
    ),
    "bias": ("{}: predicted − lab", f"The predictions of {{}} are off the lab's. {_RECALIBRATE}"),
    "misses": (
        "{}: share that the lab contradicts",
        f"The lab contradicts too many predictions of {{}}. {_RECALIBRATE}",
    ),
}
GATES = ("t2", "q")


def describe(name: str, chart: ControlChart) -> Chart:
    """A chart as it is published. The gates leave their logarithms here."""
    kind, _, target = name.partition(":")
    title, alarm = (text.format(target) for text in _WORDS[kind])
    scale = math.exp if kind in GATES else float
    centre, low, high = (
        x if x is None else scale(x) for x in (chart.centre, chart.low, chart.high)
    )
    return Chart(
        name=name,
        title=title,
        centre=centre,
        low=low,
        high=high,
        points=[(time_ns, round(scale(value), 5)) for time_ns, value in chart.points],
        alarm=alarm if chart.signals else None,
    )
