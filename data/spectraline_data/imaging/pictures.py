"""Pictures of what was taken from cubes, and of what a model made of each pixel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from spectraline_data.imaging.extraction import Taken
from spectraline_data.imaging.masks import Kind, Kinds
from spectraline_data.imaging.objects import Region
from spectraline_data.imaging.scan import Scan
from spectraline_data.imaging.segment import Segmentation
from spectraline_schemas.files import replacing
from spectraline_schemas.spectra import Floats, Spectra

COLOURS = {
    Kind.BACKGROUND: "#dddddd",
    Kind.SHADOW: "#8c8c8c",
    Kind.GLARE: "#ff9d2e",
    Kind.UNREADABLE: "#000000",
    Kind.OUTLIER: "#ff1fb4",
}
REGION_COLOUR = "#00e5ff"
CUBES_PER_PAGE = 60
MAX_LABELS = 100
HALO = withStroke(linewidth=2.5, foreground="black")
# Names come from users: a dollar sign in one is no formula.
PLAIN_TEXT: Any = {"text.parse_math": False, "font.size": 9}


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """All that a picture needs of one cube, at every `step`-th pixel."""

    name: str
    step: int
    colours: Floats
    kinds: Kinds
    regions: NDArray[np.int32]
    labels: list[tuple[str, tuple[float, float]]]

    @classmethod
    def of(
        cls, name: str, scan: Scan, found: Segmentation, taken: Sequence[Taken], size: int
    ) -> Self:
        step = math.ceil(max(found.kinds.shape) / size)
        kinds = found.kinds[::step, ::step].copy()
        regions = np.zeros(kinds.shape, np.int32)
        for number, region in enumerate((item.region for item in taken), 1):
            mask = region.mask[-region.top % step :: step, -region.left % step :: step]
            top, left = math.ceil(region.top / step), math.ceil(region.left / step)
            regions[top : top + mask.shape[0], left : left + mask.shape[1]][mask] = number
        labels = [(str(n), outline.centre) for n, outline in enumerate(found.objects, 1)]
        return cls(name, step, _colours(scan, step), kinds, regions, labels)


@rc_context(PLAIN_TEXT)
def draw_extraction(path: Path, thumbnails: Sequence[Thumbnail], spectra: Spectra) -> None:
    """Each cube in colour with its regions outlined, above the mean spectra."""
    aspect = np.clip(np.median([t.kinds.shape[0] / t.kinds.shape[1] for t in thumbnails]), 0.2, 3)
    n_columns = min(len(thumbnails), math.ceil(math.sqrt(len(thumbnails) * aspect)))
    n_rows = math.ceil(len(thumbnails) / n_columns)
    width = max(8, 3 * n_columns)
    height = min(n_rows * (width / n_columns * aspect + 0.3), max(7, 1.5 * width * (n_rows > 1)))
    figure = Figure((width, height + 3), layout="constrained")
    halves = figure.add_gridspec(2, height_ratios=(height, 3))
    above, below = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    grid = above.add_gridspec(n_rows, n_columns)
    for index, thumbnail in enumerate(thumbnails):
        axes, step = above.add_subplot(grid[index]), thumbnail.step
        _show(axes, thumbnail.colours, step)
        _show(axes, _overlay(thumbnail.kinds, alpha=0.7, background=0), step)
        edges = _edges(thumbnail.regions) * step - 0.5
        axes.add_collection(LineCollection(list(edges), colors=REGION_COLOUR, linewidths=0.9))
        _label(axes, thumbnail.labels if len(thumbnail.labels) > 1 else [])
        axes.set_title(thumbnail.name)
        if len(thumbnails) > 1:
            axes.set_axis_off()
    keys = [Patch(fill=False, edgecolor=REGION_COLOUR, label="taken")]
    keys += _keys([Kind.SHADOW, Kind.GLARE, Kind.UNREADABLE])
    below.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    axes = below.add_subplot()
    axes.plot(spectra.axis, spectra.values[:: 1 + len(spectra) // 500].T, linewidth=0.6)
    axes.set(xlabel=spectra.unit, ylabel=f"Mean {spectra.quantity or 'value'}")
    _save(figure, path)


@rc_context(PLAIN_TEXT)
def draw_map(
    path: Path,
    title: str,
    values: Floats,
    kinds: Kinds,
    labels: Sequence[tuple[str, Region]],
    quantity: str,
    *,
    classes: Sequence[str] = (),
    limits: Sequence[float] = (),
    grades: Sequence[str] = (),
) -> None:
    """`values` are numbers, or positions in `classes`. `grades` lie between the `limits`."""
    step = math.ceil(max(kinds.shape) / 1500)
    values, kinds = values[::step, ::step], kinds[::step, ::step]
    aspect = kinds.shape[0] / kinds.shape[1]
    width = np.clip(8 / aspect, 3.5, 9)
    figure = Figure((width + 2.2, np.clip(width * aspect, 3, 12) + 1.3), layout="compressed")
    axes = figure.add_subplot(title=title, xlabel="column", ylabel="line")
    keys = _keys(list(COLOURS))
    if classes:
        palette = colormaps["turbo"](np.linspace(0.1, 0.9, len(classes)))
        image = _show(axes, values, step, cmap=ListedColormap(palette))
        image.set_clim(-0.5, len(classes) - 0.5)
        bar = figure.colorbar(image, label=quantity)
        bar.set_ticks(range(len(classes)), labels=classes)
    else:
        image = _show(axes, values, step, cmap="viridis")
        image.set_clim(*(span := _span(values, kinds, limits)))
        bar = figure.colorbar(image, label=quantity, extend="both", pad=0.08, aspect=12)
        for limit in limits:
            bar.ax.axhline(limit, color="white", linewidth=1.5, path_effects=[HALO])
        beside = bar.ax.secondary_yaxis("left")
        beside.set_yticks(limits, [f"{limit:g}" for limit in limits], fontweight="bold")
        bounds = [span[0], *limits, span[1]]
        for grade, low, high in zip(grades, bounds, bounds[1:], strict=False):
            _write(bar.ax, grade, 0.5, (low + high) / 2, rotation=90)
    _show(axes, _overlay(kinds, alpha=1, background=1), step)
    _label(axes, [(text, region.centre) for text, region in labels])
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    _save(figure, path)


def _span(values: Floats, kinds: Kinds, limits: Sequence[float]) -> tuple[float, float]:
    """A colour scale that holds nearly all of the food, and every limit."""
    food = values[kinds == Kind.FOOD]
    ends = [*limits, *(np.quantile(food, (0.01, 0.99)) if food.size else ())] or [0]
    margin = 0.12 * (max(ends) - min(ends)) or 0.5
    low, high = min(ends), max(ends)
    return low - margin * (low in limits or low == high), high + margin * (
        high in limits or low == high
    )


def _colours(scan: Scan, step: int) -> Floats:
    """True colour where the camera sees it, and otherwise three bands across its range."""
    axis = scan.axis
    is_visible = scan.unit == "nm" and axis[0] <= 470 and axis[-1] >= 640
    wanted = (640, 550, 470) if is_visible else np.quantile(axis, (0.8, 0.5, 0.2))
    bands = abs(axis[:, None] - wanted).argmin(axis=0)
    offset, gain = (part[::step, bands] for part in (scan.correction.offset, scan.correction.gain))
    levels = np.nan_to_num((scan.frames[::step, ::step][..., bands] - offset) * gain).clip(0)
    colours: Floats = (levels / (np.quantile(levels, 0.99) or 1)).clip(0, 1) ** 0.6
    return colours


def _overlay(kinds: Kinds, alpha: float, background: float) -> NDArray[np.uint8]:
    table = to_rgba_array([COLOURS.get(kind, "white") for kind in Kind], alpha)
    table[Kind.FOOD, 3], table[Kind.BACKGROUND, 3] = 0, background
    return np.asarray(255 * table, np.uint8).take(kinds, axis=0)


def _edges(regions: NDArray[np.int32]) -> NDArray[np.intp]:
    """The pixel sides that part two regions, as (x, y) pairs."""
    padded = np.pad(regions, 1)
    upright = np.argwhere(padded[1:-1, 1:] != padded[1:-1, :-1])[:, None, ::-1]
    level = np.argwhere(padded[1:, 1:-1] != padded[:-1, 1:-1])[:, None, ::-1]
    return np.concatenate(
        [upright + np.array([[0, 0], [0, 1]]), level + np.array([[0, 0], [1, 0]])]
    )


def _show(axes: Axes, pixels: NDArray[Any], step: int, **style: Any) -> Any:
    extent = (-0.5, pixels.shape[1] * step - 0.5, pixels.shape[0] * step - 0.5, -0.5)
    aspect: Any = "equal" if 0.1 < pixels.shape[0] / pixels.shape[1] < 10 else "auto"
    return axes.imshow(pixels, extent=extent, interpolation="nearest", aspect=aspect, **style)


def _label(axes: Axes, labels: Sequence[tuple[str, tuple[float, float]]]) -> None:
    for text, (line, column) in labels if len(labels) <= MAX_LABELS else ():
        _write(axes, text, column, line)


def _write(axes: Axes, text: str, x: float, y: float, rotation: float = 0) -> None:
    style: Any = {"ha": "center", "va": "center", "color": "white", "fontweight": "bold"}
    axes.text(x, y, text, rotation=rotation, path_effects=[HALO], **style)


def _keys(kinds: list[Kind]) -> list[Patch]:
    return [Patch(color=COLOURS[kind], label=kind.name.lower()) for kind in kinds]


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as partial:
        figure.savefig(partial, format="png", dpi=130, pil_kwargs={"compress_level": 3})
