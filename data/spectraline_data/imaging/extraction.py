"""Mean spectra of chosen regions, for calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spectraline_data.imaging.correction import Mask
from spectraline_data.imaging.masks import Kind
from spectraline_data.imaging.objects import Region, Tracker, reading_order
from spectraline_data.imaging.regions import central_square, patches
from spectraline_data.imaging.scan import Scan
from spectraline_data.imaging.segment import Segmentation, mean_spectrum
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Floats


@dataclass(frozen=True)
class Choice:
    """Which regions to take: each object, or what a user drew; then perhaps parts of those."""

    square: int | None = None
    patches: int | None = None
    rectangles: Sequence[Region] = ()
    mask: Path | None = None
    """A picture that is not black where spectra are wanted. `{}` stands for the cube's name."""

    def mask_of(self, name: str) -> Path | None:
        return Path(str(self.mask).replace("{}", name)) if self.mask else None


@dataclass(frozen=True, eq=False)
class Taken:
    object: int
    """Counted from 1 in each cube."""
    part: int
    """Counted from 1 in each object."""
    region: Region
    spectrum: Floats


def take(scan: Scan, found: Segmentation, choice: Choice) -> list[Taken]:
    """The regions of one cube, with their mean spectra."""
    source = scan.cube.header_path
    taken: list[Taken] = []
    n_parts: dict[int, int] = {}
    for number, food in _wholes(scan, found, choice):
        if choice.square and food.n_pixels:
            food = central_square(food, choice.square)
        if food.n_pixels < (choice.patches or 1):
            raise InputError(
                f"{source}: object {number}, at line {food.top} and column {food.left}, has only "
                f"{food.n_pixels} usable pixels. Raise --min-pixels, or take other regions."
            )
        for region in patches(food, choice.patches) if choice.patches else [food]:
            n_parts[number] = n_parts.get(number, 0) + 1
            spectrum = mean_spectrum(scan.frames[region.box], scan.correction, region)
            taken.append(Taken(number, n_parts[number], region, spectrum))
    if not taken:
        raise InputError(
            f"No food was found in {source}. If food fills the picture, give --belt none; if it "
            "looks much like the belt, mark it with --rectangle or --mask."
        )
    return taken


def parse_rectangle(text: str) -> Region:
    """From `COLUMN,LINE,WIDTH,HEIGHT`."""
    try:
        left, top, width, height = map(int, text.split(","))
        if min(left, top, width - 1, height - 1) >= 0:
            return Region(top, left, np.broadcast_to(True, (height, width)))
    except ValueError:
        pass
    raise InputError(
        f"The rectangle {text!r} is not COLUMN,LINE,WIDTH,HEIGHT in pixels, such as 20,0,50,40."
    )


def _wholes(scan: Scan, found: Segmentation, choice: Choice) -> list[tuple[int, Region]]:
    """Usable pixels by object. Drawn regions that lie on the same object share its number."""
    drawn = list(choice.rectangles)
    n_lines, n_samples = found.kinds.shape
    for region in drawn:
        if region.lines.stop > n_lines or region.columns.stop > n_samples:
            raise InputError(
                f"The rectangle at column {region.left}, line {region.top} reaches outside "
                f"{scan.cube.header_path}, which is {n_samples} wide and {n_lines} high."
            )
    if path := choice.mask_of(scan.name):
        tracker = Tracker(min_pixels=1)
        drawn += reading_order(tracker.feed(_read_mask(path, found.kinds.shape)) + tracker.cut())
        if not drawn:
            raise InputError(f"{path} is all black; paint the regions that you want in white.")
    if not drawn:
        return list(enumerate(map(found.food, found.objects), 1))

    wholes, n_objects = [], len(found.objects)
    for region in drawn:
        overlaps = [region.overlap(outline) for outline in found.objects]
        n_objects += not any(overlaps)
        usable = (found.kinds[region.box] < Kind.GLARE) & ~scan.correction.blind[region.columns]
        if scan.cube.ignored is not None:
            usable &= scan.frames[region.box][..., 0] != scan.cube.ignored
        number = 1 + int(np.argmax(overlaps)) if any(overlaps) else n_objects
        wholes.append((number, region.where(usable)))
    return wholes


def _read_mask(path: Path, shape: tuple[int, ...]) -> Mask:
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(path) as image:
            if image.size[::-1] != shape:
                raise InputError(
                    f"{path} is {image.width} × {image.height} pixels, but the cube is "
                    f"{shape[1]} × {shape[0]}. Draw the mask at the cube's own size."
                )
            pixels = np.asarray(image.convert("RGBA"))
    except UnidentifiedImageError, Image.DecompressionBombError:
        raise InputError(f"{path} is not a usable picture; save the mask as PNG.") from None
    # A tenth of the brightest, which suits a mask of 0 and 1, and one with JPEG's ripples.
    level = pixels[..., :3].max(axis=2) * (pixels[..., 3] > 127)
    mask: Mask = level > level.max() // 10
    return mask
