"""A picture with its title and caption, in the reports' one style."""

import base64
import io
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from spectraline_models.exported import DataWarning
from spectraline_schemas.spectra import AxisUnit

INK, GREY, PALE, FAINT = "#1c2530", "#7b8794", "#a9b6c4", "#e3e8ee"
BLUE, ORANGE = "#2b6cb0", "#dd6b20"
PALETTE = [BLUE, ORANGE, "#1a9c7b", "#b0509c", "#d1a300", "#56b4e9", "#7a4b2a", "#5b6470"]
WIDTHS = {"third": 3.2, "half": 4.9, "full": 10.0}
"""Inches, so that text is of one size across the page."""
MAX_LABEL = 28
MAX_MARKS = 1500
"""More points than this are drawn as pixels, which keeps the file small."""
STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "font.family": ["DejaVu Sans", "sans-serif"],
    "font.size": 8.5,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "svg.fonttype": "none",  # The browser sets the text, and has fonts for any script.
    "svg.hashsalt": "spectraline",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}


@contextmanager
def styled() -> Iterator[None]:
    """Charts are made and drawn inside this, whatever the user's own matplotlib settings are."""
    # Charts run the fitted steps again, and training has told what those warn of.
    with matplotlib.rc_context(), warnings.catch_warnings(action="ignore", category=DataWarning):
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


class Chart:
    """Draw on `axes`, or on each of `panels` if there are several `rows`."""

    def __init__(
        self,
        title: str,
        caption: str = "",
        x: str = "",
        y: str = "",
        *,
        size: Literal["third", "half", "full"] = "half",
        height: float = 3.1,
        rows: int = 1,
    ) -> None:
        self.title, self.caption, self.size = title, caption, size
        self.figure = Figure((WIDTHS[size], height), layout="constrained")
        self.panels: list[Axes] = list(self.figure.subplots(rows, sharex=True, squeeze=False).flat)
        self.axes = self.panels[-1]
        self.axes.set(xlabel=x, ylabel=y)

    def along_spectrum(self, unit: AxisUnit | None) -> Chart:
        """Label x as band positions, with wavenumbers falling as is the custom."""
        names = {"nm": "Wavelength (nm)", "cm-1": "Wavenumber (cm⁻¹)", None: "Feature"}
        self.axes.set_xlabel(names[unit])
        self.axes.xaxis.set_inverted(unit == "cm-1")
        for panel in self.panels:
            panel.set_xmargin(0.01)
        return self

    def counting(self) -> Chart:
        """Tick x at whole numbers."""
        self.axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        return self

    def logarithmic(self, which: Literal["x", "y"]) -> None:
        """A log scale with plain numbers on it. Call it once the data is drawn."""
        self.axes.set(**{f"{which}scale": "log"})
        axis = self.axes.xaxis if which == "x" else self.axes.yaxis
        low, high = sorted(axis.get_view_interval())
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())

    def legend(self, marks: Mapping[str, Any]) -> None:
        """Above the plot, where it hides nothing."""
        labels = [short(label) for label in marks]
        room = 16 * WIDTHS[self.size] // (max(map(len, labels)) + 7)
        n_columns = max(1, min(len(labels), int(room)))
        # Matplotlib fills columns first, and people read rows.
        entries = list(zip(marks.values(), labels, strict=True))
        ordered = [entry for column in range(n_columns) for entry in entries[column::n_columns]]
        self.figure.legend(*zip(*ordered, strict=True), loc="outside upper center", ncols=n_columns)

    def image(self) -> str:
        """The picture as a data URL. As an image, no text in it can act on the page."""
        buffer = io.StringIO()
        self.figure.savefig(buffer, format="svg", dpi=170, metadata={"Date": None})
        svg = re.sub(r"[\x00-\x08\x0b-\x1f]", " ", buffer.getvalue())  # XML forbids these.
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def short(label: str, most: int = MAX_LABEL) -> str:
    """A user's text, cut so that it cannot squeeze the plot away. Names often differ at the end."""
    line = " ".join(label.split())
    return line if len(line) <= most else f"{line[: most - 5]}…{line[-4:]}"
