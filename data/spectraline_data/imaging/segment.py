"""Find the food in a whole cube."""

import math
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from spectraline_data.imaging.correction import Correction, Frames, Singles
from spectraline_data.imaging.masks import Kind, Kinds, Masks, shadowed
from spectraline_data.imaging.objects import MIN_PIXELS, Region, Tracker, reading_order
from spectraline_data.imaging.scan import Scan, open_matching
from spectraline_schemas.spectra import Floats

type Belt = Literal["auto", "none"] | Path

BLOCK_PIXELS = 1 << 14
PLANE_BYTES_IN_MEMORY = 32 << 20


@dataclass(frozen=True, eq=False)
class Segmentation:
    kinds: Kinds
    """Shape (lines, samples)."""
    contrast: Singles
    objects: list[Region]
    """Whole outlines, with their shadow and glare, in reading order."""

    def food(self, outline: Region) -> Region:
        return outline.where(self.kinds[outline.box] == Kind.FOOD)


def masks_for(
    scan: Scan, belt: Belt = "auto", is_food: Callable[[Floats], bool] | None = None
) -> Masks:
    """`belt` is found in the cube, absent, or measured from a cube of the empty belt."""
    masks = Masks(scan.correction, scan.quantity, scan.cube.ignored)
    masks.survey(scan.frames, is_food if belt == "auto" else lambda _: True)
    if isinstance(belt, Path):
        masks.measure_belt(open_matching(belt, scan.cube).values)
    return masks


def segment(frames: Frames, masks: Masks, min_pixels: int = MIN_PIXELS) -> Segmentation:
    kinds, contrast = plane(frames.shape[:2], np.uint8), plane(frames.shape[:2], np.float32)
    tracker = Tracker(min_pixels if masks.belt is not None else 1)
    outlines = []
    for lines in blocks(frames.shape[:2], BLOCK_PIXELS):
        kinds[lines], contrast[lines] = masks.classify(frames[lines])
        outlines += tracker.feed(kinds[lines] >= Kind.FOOD)
    outlines += tracker.cut()

    kept = plane(kinds.shape, bool)
    for outline in outlines:
        kept[outline.box] |= outline.mask
        mark_shadow(outline, kinds[outline.box], contrast[outline.box], masks)
    for lines in blocks(kinds.shape, 1 << 20):
        kinds[lines][(kinds[lines] >= Kind.FOOD) & ~kept[lines]] = Kind.BACKGROUND
    return Segmentation(kinds, contrast, reading_order(outlines))


def mark_shadow(outline: Region, kinds: Kinds, contrast: Singles, masks: Masks) -> None:
    """Turn an object's dim pixels to shadow. `kinds` and `contrast` cover its box."""
    food = outline.mask & (kinds == Kind.FOOD)
    if food.any():
        kinds[shadowed(food, contrast, rim=masks.belt is not None)] = Kind.SHADOW


def mean_spectrum(frames: Frames, correction: Correction, region: Region) -> Floats:
    """The corrected mean of a region's pixels, leaving out any that is not all numbers.

    `frames` cover the region's box. If every pixel has a gap, as when a band is blanked out, the
    mean has those gaps and keeps the other bands.
    """
    (total, with_gaps), count = np.zeros((2, frames.shape[2])), 0
    # 256 lines of 16-bit counts sum exactly in float32.
    for lines in blocks(region.mask.shape, min(256 * region.mask.shape[1], 1 << 16)):
        block, mask = frames[lines], region.mask[lines]
        with np.errstate(invalid="ignore", over="ignore"):
            part = correction.total(block, region.columns, mask)
            if not np.isfinite(part).all():
                values = correction.apply(block, region.columns)
                with_gaps += values[mask].sum(axis=0, dtype=np.float64)
                mask = mask & np.isfinite(values).all(axis=2)
                part = values[mask].sum(axis=0, dtype=np.float64)
        total += part
        count += int(np.count_nonzero(mask))
    if count:
        return total / count
    return np.where(np.isfinite(with_gaps), with_gaps, np.nan) / (region.n_pixels or np.nan)


def blocks(shape: tuple[int, ...], n_pixels: int) -> Iterator[slice]:
    """Runs of lines that hold about `n_pixels` each."""
    step = max(1, n_pixels // shape[1])
    return (slice(top, min(top + step, shape[0])) for top in range(0, shape[0], step))


def plane(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros for each pixel. A large plane lives in a temporary file, to keep memory flat."""
    if math.prod(shape) * np.dtype(dtype).itemsize <= PLANE_BYTES_IN_MEMORY:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))
