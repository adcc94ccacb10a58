"""The parts of an object over which spectra are averaged."""

import numpy as np
from numpy.typing import NDArray

from spectraline_data.imaging.objects import Region


def central_square(food: Region, side: int) -> Region:
    """The food within a square of `side` pixels around the object's centre."""
    line, column = food.centre
    top = int(np.floor(line - food.top - side / 2 + 1))
    left = int(np.floor(column - food.left - side / 2 + 1))
    box = slice(max(top, 0), top + side), slice(max(left, 0), left + side)
    return Region(food.top + box[0].start, food.left + box[1].start, food.mask[box])


def patches(food: Region, count: int) -> list[Region]:
    """Compact parts of equal area, made by cutting across the longer side again and again.

    The object must have at least `count` pixels.
    """
    return _divide(np.argwhere(food.mask) + np.array([food.top, food.left]), count)


def _divide(pixels: NDArray[np.intp], count: int) -> list[Region]:
    extent = np.ptp(pixels, axis=0) + 1
    if count == 1:
        corner, mask = pixels.min(axis=0), np.zeros(extent, bool)
        mask[*(pixels - corner).T] = True
        return [Region(int(corner[0]), int(corner[1]), mask)]
    pixels = pixels[np.argsort(pixels[:, extent.argmax()], kind="stable")]
    half = count // 2
    cut = len(pixels) * half // count
    return _divide(pixels[:cut], half) + _divide(pixels[cut:], count - half)
