"""Predict every pixel and every object of a cube."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from spectraline_data.imaging.correction import Singles
from spectraline_data.imaging.envi_writer import write_envi
from spectraline_data.imaging.masks import Kind, Kinds
from spectraline_data.imaging.objects import MIN_PIXELS, Region
from spectraline_data.imaging.scan import Scan
from spectraline_data.imaging.segment import (
    Belt,
    Segmentation,
    blocks,
    masks_for,
    mean_spectrum,
    plane,
    segment,
)
from spectraline_models.runtime.model import Model
from spectraline_models.runtime.pixels import Neighbours, PixelModel
from spectraline_models.runtime.predictions import Predictions
from spectraline_schemas.errors import InputError
from spectraline_schemas.manifest import ClassTarget, Target
from spectraline_schemas.spectra import Floats

CACHED_VALUES = 1 << 19
"""Corrected values that are worked on at once."""
TASK_PIXELS = 1 << 15
NOISE_PAIRS = 2048
MAX_THREADS = 8


@dataclass(frozen=True, eq=False)
class Map:
    scan: Scan
    model: Model
    values: Singles
    """Shape (targets, lines, samples). NaN except on food, where an outlier keeps its value."""
    kinds: Kinds
    objects: list[Region]
    predictions: Predictions
    """From each object's mean spectrum, as on the line."""

    def table(self) -> dict[str, Any]:
        """A row for each object."""
        counts = np.zeros((len(self.objects), len(Kind)), np.intp)
        for row, outline in zip(counts, self.objects, strict=True):
            for lines in blocks(outline.mask.shape, 1 << 20):
                kinds = self.kinds[outline.box][lines][outline.mask[lines]]
                row += [np.count_nonzero(kinds == kind) for kind in Kind]
        n_pixels = counts[:, Kind.FOOD] + counts[:, Kind.OUTLIER]
        line, column = np.reshape([outline.centre for outline in self.objects], (-1, 2)).round(1).T
        where = {"object": range(1, len(counts) + 1), "line": line, "column": column}
        share = (counts[:, Kind.OUTLIER] / np.maximum(n_pixels, 1)).round(4)
        return where | {"pixels": n_pixels} | self.predictions.columns() | {"outlier_share": share}

    def save_envi(self, path: Path) -> None:
        """A band for each target, then one for the kind of pixel."""
        targets = self.model.manifest.targets
        fields = {
            "description": [f"{self.scan.name} mapped by model {self.model.digest}"],
            "band names": [*(target.name for target in targets), "pixel kind"],
            "pixel kinds": [kind.name.lower() for kind in Kind],
        }
        for band, target in enumerate(targets, 1):
            if isinstance(target, ClassTarget):
                fields[f"band {band} classes"] = target.classes
        parts = (
            np.moveaxis(np.concatenate([self.values[:, lines], self.kinds[None, lines]]), 0, 2)
            for lines in blocks(self.kinds.shape, 1 << 18)
        )
        write_envi(path, parts, (*self.kinds.shape, len(targets) + 1), np.float32, "bsq", fields)

    def save_picture(self, path: Path, target: Target, unit: str | None) -> None:
        from spectraline_data.imaging.pictures import draw_map

        verdicts = zip(self.predictions.status, self.predictions.grade, strict=True)
        labels = [
            f"{number}\n{(grade or '') if status == 'ok' else status}".strip()
            for number, (status, grade) in enumerate(verdicts, 1)
        ]
        scale: dict[str, Any] = {}
        if isinstance(target, ClassTarget):
            scale["classes"] = target.classes
        elif grades := self.model.grades:
            scale["limits"] = limits = grades.limits(target.name)
            if {c.target for rule in grades.rules for c in rule.conditions} == {target.name}:
                bounds = np.array([limits[0] - 1, *limits, limits[-1] + 1])
                scale["grades"] = grades.of({target.name: (bounds[1:] + bounds[:-1]) / 2}).tolist()
        draw_map(
            path,
            self.scan.name,
            self.values[self.model.manifest.targets.index(target)],
            self.kinds,
            list(zip(labels, self.objects, strict=True)),
            f"{target.name} ({unit})" if unit else target.name,
            **scale,
        )


def map_cube(
    model: Model,
    scan: Scan,
    belt: Belt = "auto",
    min_pixels: int = MIN_PIXELS,
    progress: Callable[[float], None] = lambda share: None,
    n_threads: int | None = None,
) -> Map:
    """Find the food, and predict its pixels. `progress` hears the share that is done."""
    axis = scan.axis
    if not scan.lists_bands and len(axis) == len(model.axis):
        axis, unit = model.axis, model.manifest.axis_unit
    else:
        unit = scan.unit
    try:
        adapt = model.adapter(axis, unit, scan.quantity)
    except InputError as error:
        raise type(error)(f"{scan.cube.header_path}: {error}") from None

    def is_food(spectrum: Floats) -> bool:
        status = model.judge(model.run_all(spectrum[None], adapt)).status
        return bool(model.manifest.gates) and status == ["ok"]

    with threadpool_limits(1):  # Products this small gain nothing from BLAS's own threads.
        found = segment(scan.frames, masks_for(scan, belt, is_food), min_pixels)
        pixel_model = PixelModel(model, adapt, _neighbours(scan, found))
        values = plane((len(model.manifest.targets), *found.kinds.shape), np.float32)
        values.fill(np.nan)
        strips = [
            (index, Region(outline.top + lines.start, outline.left, outline.mask[lines]))
            for index, outline in enumerate(found.objects)
            for lines in blocks(outline.mask.shape, TASK_PIXELS)
        ]

        def predict(strip: Region) -> tuple[Floats, int]:
            return _predict(scan, found, found.food(strip), pixel_model, values)

        totals = np.zeros((len(found.objects), len(axis)))
        counts = np.zeros((len(found.objects), 1))
        pool = ThreadPoolExecutor(n_threads or min(os.process_cpu_count() or 1, MAX_THREADS))
        try:
            for done, (total, count) in enumerate(pool.map(predict, (s for _, s in strips))):
                totals[strips[done][0]] += total
                counts[strips[done][0]] += count
                progress((done + 1) / len(strips))
        finally:
            pool.shutdown(cancel_futures=True)
    means = totals / np.where(counts > 0, counts, np.nan)
    predictions = model.judge(model.run_all(means, adapt))
    return Map(scan, model, values, found.kinds, found.objects, predictions)


@np.errstate(all="ignore")
def _predict(
    scan: Scan,
    found: Segmentation,
    food: Region,
    model: PixelModel,
    values: Singles,
) -> tuple[Floats, int]:
    """Fill in the food's values and outliers. Return the sum of its spectra, and their number."""
    frames, n_bands = scan.frames[food.box], scan.frames.shape[2]
    total, count = np.zeros(n_bands), food.n_pixels
    if not count:
        return total, 0
    # To pick the food out of its box costs more than to predict some belt too.
    is_sparse = count < 0.5 * food.mask.size or not model.is_cheap

    def spectra() -> Iterator[Singles]:
        for lines in blocks(food.mask.shape, CACHED_VALUES // n_bands):
            rows = scan.correction.apply(frames[lines], food.columns).reshape(-1, n_bands)
            wanted = food.mask[lines].ravel()
            np.add(total, wanted.astype(np.float32) @ rows, out=total)
            yield rows[wanted] if is_sparse else rows

    predicted, gates = model.run(spectra())
    if not is_sparse and count < food.mask.size:
        wanted = np.flatnonzero(food.mask)
        predicted, gates = predicted.take(wanted, axis=0), gates.take(wanted, axis=0)
    kinds: NDArray[np.uint8] = np.full(count, Kind.FOOD, np.uint8)
    kinds[model.limits.exceeded(gates, found.contrast[food.box][food.mask])] = Kind.OUTLIER
    invalid = ~np.isfinite(predicted.sum(axis=1) + gates[:, 0] + gates[:, 1])
    kinds[invalid], predicted[invalid] = Kind.UNREADABLE, np.nan
    found.kinds[food.box][food.mask] = kinds
    for target, column in zip(values, predicted.T, strict=True):
        target[food.box][food.mask] = column
    if not np.isfinite(total).all():
        return mean_spectrum(frames, scan.correction, food) * count, count
    return total, count


@np.errstate(all="ignore")
def _neighbours(scan: Scan, found: Segmentation) -> Neighbours:
    """Pairs lie two columns apart, since a camera blurs each pixel into the next."""
    rows = np.flatnonzero(found.kinds.max(axis=1) >= Kind.FOOD)
    lines = rows[:: 1 + len(rows) // 16]
    food = found.kinds[lines] == Kind.FOOD
    pairs = np.argwhere(food[:, :-2] & food[:, 2:])
    line, column = pairs[:: 1 + len(pairs) // NOISE_PAIRS].T
    pixels = scan.correction.apply(scan.frames[lines])
    levels = found.contrast[lines[line], column + 1]
    return Neighbours(pixels[line, column], pixels[line, column + 2], levels)
