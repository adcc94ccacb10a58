"""Which pixels are belt, shadow, glare or food.

A pixel's contrast is its distance from the belt's spectrum, once the belt has been darkened to
suit it. So shadows on the belt have no contrast, and the belt may have any colour.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_data.imaging.correction import Correction, Frames, Mask, Singles, nearest_good
from spectraline_schemas.spectra import Floats, Quantity

type Kinds = NDArray[np.uint8]

N_PROBES = 16
"""Bands that the masks look at."""
MIN_CONTRAST = 0.06
GLARE = 1.05
DARK_BELT = 0.1
"""The reflectance of a belt that has not been measured."""
DEEPEST_SHADE = 0.4
"""Anything darker than this share of the belt is an object."""
SURVEY_PIXELS = 1 << 16


class Kind(IntEnum):
    BACKGROUND = 0
    SHADOW = 1
    FOOD = 2
    GLARE = 3
    UNREADABLE = 4
    OUTLIER = 5
    """Food that a model does not recognise."""


class Masks:
    """Classifies each pixel by itself, so that a frame gives the same result as a cube.

    It starts with a dark belt; `survey` and `measure_belt` change that.
    """

    def __init__(
        self, correction: Correction, quantity: Quantity | None, ignored: float | None = None
    ) -> None:
        self.correction, self.quantity, self.ignored = correction, quantity, ignored
        light = np.median(correction.gain[~correction.blind], axis=0)
        light = np.divide(1, light, out=np.zeros_like(light), where=light > 0)
        self._choose_probes(light >= 0.25 * light.max())
        self.threshold, self.glare = MIN_CONTRAST, GLARE
        self.belt: Singles | None = np.full(len(self._probes), DARK_BELT, np.float32)
        self._blind = np.flatnonzero(correction.blind)
        self._beside = [side[self._blind] for side in nearest_good(~correction.blind)]

    def classify(self, frames: Frames) -> tuple[Kinds, Singles]:
        """Each pixel's kind and contrast, shape (lines, samples)."""
        counts = frames.transpose(0, 2, 1)[:, self._probes]
        levels = self._levels(counts)
        brightness = np.add.reduce(levels, axis=1) / self._n_live
        if self.belt is None:
            contrast, present = brightness, np.isfinite(brightness) & levels.any(axis=1)
            kinds = np.zeros(present.shape, np.uint8)
        else:
            contrast, shade = self._contrast(levels, self.belt)
            present = contrast > self.threshold
            kinds = (shade < 0.7).view(np.uint8)
        glare = brightness > self.glare
        if self.correction.full_scale:
            glare |= ((counts == self.correction.full_scale) & self._live).sum(axis=1) > 1
        kinds[present] = Kind.FOOD
        kinds[present & glare] = Kind.GLARE
        if len(self._blind):  # A blind column must not cut an object in two.
            edged = np.pad(present, ((0, 0), (0, 1)))
            bridged = edged[:, self._beside[0]] & edged[:, self._beside[1]]
            kinds[:, self._blind] = np.where(bridged, Kind.UNREADABLE, Kind.BACKGROUND)
        return kinds, contrast

    def survey(self, frames: Frames, is_food: Callable[[Floats], bool] | None = None) -> None:
        """Find the belt in a cube, or find that food fills it.

        `is_food` may vouch for a spectrum that would otherwise be taken for the belt's.
        """
        lines, levels = self._sample(frames)
        brightness = levels.sum(axis=1) / self._n_live
        usable = np.isfinite(brightness) & ~self.correction.blind
        self.belt, self.glare = None, np.inf
        if not usable.any():
            return
        typical, bright, brightest = np.quantile(brightness[usable], (0.5, 0.99, 1)).tolist()
        is_fraction = self._is_reflectance or (typical < 1 and brightest < 3)
        if not self._is_reflectance:
            self.threshold = 0.1 * abs(min(bright, 1) if is_fraction else bright)
        if is_fraction and np.mean(brightness[usable] > GLARE) < 0.1:
            usable &= brightness <= GLARE  # Or food with some glare would pass for a dark belt.
        belt = _dark_class(brightness, usable)
        if belt is None:
            belt = self._surroundings(levels, usable)
        if belt is not None and is_food:
            line = int(belt.sum(axis=1).argmax())
            total = self.correction.total(frames[lines[line], None], slice(None), belt[line, None])
            belt = None if is_food(total / belt[line].sum()) else belt
        if belt is not None:
            usable &= self._fit_belt(levels, belt) > self.threshold
        if is_fraction:
            food = float(np.median(brightness[usable])) if usable.any() else 0
            self.glare = max(GLARE, 1.3 * food)

    def measure_belt(self, frames: Frames) -> None:
        """Learn the belt from frames that show little else."""
        _, levels = self._sample(frames)
        self._fit_belt(levels, np.isfinite(levels).all(axis=1) & ~self.correction.blind)

    @property
    def _is_reflectance(self) -> bool:
        return self.quantity in ("reflectance", "reflectance_percent", "absorbance")

    def _choose_probes(self, usable: Mask) -> None:
        bands = np.flatnonzero(usable)
        self._probes = bands[np.unique(np.linspace(0, len(bands) - 1, N_PROBES).astype(int))]
        self._offset = self.correction.offset[:, self._probes].T.copy()
        self._gain = self.correction.gain[:, self._probes].T.copy()
        self._live = self._gain > 0
        self._n_live = np.maximum(self._live.sum(axis=0), 1).astype(np.float32)

    def _sample(self, frames: Frames) -> tuple[NDArray[np.intp], Singles]:
        """Lines spread over the cube, and their levels. Bands without data stop being probes."""
        count = max(32, SURVEY_PIXELS // frames.shape[1])
        lines = np.unique(np.linspace(0, len(frames) - 1, count).astype(np.intp))
        if frames.dtype.kind == "f":
            filled = np.isfinite(frames[lines[:: len(lines) // 4 + 1]]).any(axis=(0, 1))
            if filled.any() and not filled[self._probes].all():
                self._choose_probes(filled)
        return lines, self._levels(frames.transpose(0, 2, 1)[lines[:, None], self._probes])

    def _levels(self, counts: NDArray[Any]) -> Singles:
        """Reflectance in the probes, shape (lines, probes, samples); 0 in a dead cell."""
        levels = counts.astype(np.float32, order="C")
        if self.ignored is not None:
            levels[counts == self.ignored] = np.nan
        levels -= self._offset
        levels *= self._gain
        if self.quantity == "absorbance":
            np.power(10, -levels.clip(-2), out=levels)
        elif self.quantity == "reflectance_percent":
            levels /= 100
        return levels

    def _contrast(self, levels: Singles, belt: Singles) -> tuple[Singles, Singles]:
        """The root mean square of x − s·belt, and the shade s that makes it least."""
        with np.errstate(invalid="ignore", over="ignore"):
            along, norm = belt @ levels, (belt * belt) @ self._live + np.float32(1e-20)
            shade = (along / norm).clip(DEEPEST_SHADE, 1.1)
            squares = np.einsum("lks,lks->ls", levels, levels) - shade * (2 * along - shade * norm)
            return np.sqrt(squares.clip(0) / self._n_live), shade

    def _fit_belt(self, levels: Singles, belt: Mask) -> Singles:
        """Take those pixels for the belt, and return every pixel's contrast."""
        self.belt = _typical(levels, belt)
        contrast, _ = self._contrast(levels, self.belt)
        self.threshold = max(self.threshold, 3 * float(np.median(contrast[belt])))
        return contrast

    def _surroundings(self, levels: Singles, usable: Mask) -> Mask | None:
        """The picture's border, if it is even, and either dark or unlike something within."""
        seen = np.flatnonzero(~self.correction.blind)
        border = np.zeros_like(usable)
        border[[0, -1]] = border[:, seen[[0, -1]]] = True
        if usable[border].mean() < 0.5:  # Another program has blanked the belt.
            return None
        border &= usable
        belt = _typical(levels, border)
        contrast, _ = self._contrast(levels, belt)
        even = np.quantile(contrast[border], 0.6) < self.threshold / 2
        dark = self.quantity == "reflectance" and belt.mean() < DARK_BELT
        unlike = np.mean(contrast[usable] > 1.5 * self.threshold) > 0.002
        return border & (contrast < self.threshold) if even and (dark or unlike) else None


def shadowed(inside: Mask, contrast: Singles, *, rim: bool) -> Mask:
    """The pixels of one object that are too dim to use.

    At the `rim`, where the food curves away or shares a pixel with the belt, that is under half
    the object's median contrast. Within it a quarter, so that lean beside fat is kept.
    """
    step = 1 + int(np.sqrt(inside.size / SURVEY_PIXELS))
    sampled = contrast[::step, ::step][inside[::step, ::step]]
    typical = np.median(sampled if len(sampled) else contrast[inside])
    dim = contrast < 0.25 * typical if typical > 0 else np.zeros_like(inside)
    if rim:
        bright = inside & (contrast >= 0.5 * typical)
        for axis in (0, 1):
            dim |= ~np.logical_or.accumulate(bright, axis)
            dim |= ~np.flip(np.logical_or.accumulate(np.flip(bright, axis), axis), axis)
    return dim & inside


def _typical(levels: Singles, pixels: Mask) -> Singles:
    """A little below the median, since some of the belt's pixels catch light from the food."""
    spectra = np.moveaxis(levels, 1, 2)[pixels]
    typical: Singles = np.quantile(spectra[:: 1 + len(spectra) // 2048], 0.35, axis=0)
    return typical


def _dark_class(brightness: Singles, usable: Mask) -> Mask | None:
    """The darker side of Otsu's split, if it is even and far darker than the other."""
    ordered = np.sort(brightness[usable])
    ordered = ordered.clip(None, ordered[int(0.999 * (len(ordered) - 1))])  # A spike must not lead.
    if ordered[0] == ordered[-1]:
        return None
    below = np.arange(1.0, len(ordered))
    excess = np.cumsum(ordered - ordered.mean(), dtype=np.float64)[:-1]
    split = 1 + int(np.argmax(excess**2 / (below * below[::-1])))
    dark, light = np.median(ordered[:split]), np.median(ordered[split:])
    spread = np.median(abs(ordered[:split] - dark))
    if abs(dark) < 0.4 * light and spread < 0.12 * (light - dark):
        return usable & (brightness <= float(ordered[split - 1]))
    return None
