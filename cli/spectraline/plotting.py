"""What `inspect` draws."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spectraline_schemas.errors import InputError
from spectraline_schemas.files import replacing
from spectraline_schemas.spectra import AxisUnit, Spectra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from spectraline_models.runtime.model import Model

IMAGE_SUFFIXES = (".png", ".svg", ".pdf")
MAX_DRAWN = 200


def check_image(path: Path) -> None:
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise InputError(f"Cannot draw in {path}; end its name with .png, .svg or .pdf.")


def plot_spectra(spectra: Spectra, path: Path) -> None:
    """Evenly chosen spectra, under their mean."""
    step = -(-len(spectra) // MAX_DRAWN)
    drawn = spectra.values[::step]
    share = f"{len(drawn):,} of {len(spectra):,}" if step > 1 else f"{len(spectra):,}"
    title = Path(spectra.source).name + (f": {share} spectra" if len(spectra) > 1 else "")
    with _drawing(path, title, spectra.unit) as axes:
        alpha = max(0.2, len(drawn) ** -0.4)
        axes.plot(spectra.axis, drawn.T, color="tab:blue", alpha=alpha, linewidth=0.8)
        if len(drawn) > 2:
            axes.plot(spectra.axis, np.ma.masked_invalid(drawn).mean(axis=0), "k", label="Mean")
            axes.legend(loc="upper right")
        quantity = spectra.quantity or "value"
        axes.set_ylabel(quantity.replace("_percent", " (%)").replace("_", "-").title())


def plot_model(model: Model, name: str, path: Path) -> None:
    title = f"{name}: uses {len(model.bands):,} of {len(model.axis):,} bands"
    with _drawing(path, title, model.manifest.axis_unit, height=2) as axes:
        axes.vlines(model.bands, 0, 1, linewidth=1.5)
        axes.set(xlim=model.axis[[0, -1]], ylim=(0, 1), yticks=[])


@contextmanager
def _drawing(path: Path, title: str, unit: AxisUnit, height: float = 5) -> Iterator[Axes]:
    from matplotlib.figure import Figure

    figure = Figure((9, height), layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, parse_math=False)
    axes.set_xlabel("Wavelength (nm)" if unit == "nm" else "Wavenumber (cm⁻¹)")
    axes.margins(x=0)
    yield axes
    with replacing(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower(), dpi=120)
