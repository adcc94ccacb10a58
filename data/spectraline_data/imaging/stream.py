"""Find the food in frames as they come, and measure each object once it has passed."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spectraline_data.imaging.correction import Frames, Singles
from spectraline_data.imaging.masks import Kind, Kinds, Masks
from spectraline_data.imaging.objects import MIN_PIXELS, Region, Tracker
from spectraline_data.imaging.segment import mark_shadow, mean_spectrum
from spectraline_schemas.spectra import Floats

MAX_LINES = 2000


@dataclass(frozen=True, eq=False)
class Passed:
    """An object that has left the camera's view."""

    outline: Region
    food: Region
    spectrum: Floats
    """The mean of the food; NaN if there was none."""
    glare_share: float
    whole: bool
    """False if the camera missed a part of it, or it was too long."""


class _Block(NamedTuple):
    top: int
    frames: Frames
    kinds: Kinds
    contrast: Singles


class Stream:
    """Keeps frames, without copying them, for as long as an unfinished object lies in them.

    Columns outside `watched`, where rails may show, are ignored.
    """

    def __init__(
        self,
        masks: Masks,
        min_pixels: int = MIN_PIXELS,
        max_lines: int = MAX_LINES,
        watched: tuple[int, int] | None = None,
    ) -> None:
        self.masks, self.max_lines, self.watched = masks, max_lines, watched
        self._tracker = Tracker(min_pixels)
        self._blocks: deque[_Block] = deque()
        self._cuts: list[Region] = []
        self._resumed_at = 0

    @property
    def n_lines(self) -> int:
        """Frames taken so far."""
        return self._tracker.n_lines

    def feed(self, frames: Frames) -> list[Passed]:
        """Take the next frames, which the caller must not change afterwards."""
        tracker = self._tracker
        kinds, contrast = self.masks.classify(frames)
        if self.watched:
            kinds[:, : self.watched[0]] = kinds[:, self.watched[1] :] = Kind.BACKGROUND
        self._blocks.append(_Block(tracker.n_lines, frames, kinds, contrast))
        passed = [self._measure(outline) for outline in tracker.feed(kinds >= Kind.FOOD)]
        oldest = tracker.oldest_line
        if tracker.n_lines - oldest > self.max_lines:
            too_long = tracker.cut(before=tracker.n_lines - self.max_lines)
            passed += map(self._measure, too_long)
            self._cuts += too_long
            oldest = tracker.oldest_line
        while self._blocks and self._blocks[0].top + len(self._blocks[0].frames) <= oldest:
            self._blocks.popleft()
        if self._cuts:
            self._cuts = [cut for cut in self._cuts if cut.lines.stop >= oldest]
        return passed

    def interrupt(self) -> list[Passed]:
        """Frames have ended or been lost. What is in view now, or next, is not whole."""
        passed = [self._measure(outline, cut=True) for outline in self._tracker.cut()]
        self._resumed_at = self.n_lines
        return passed

    def _measure(self, outline: Region, *, cut: bool = False) -> Passed:
        top, bottom, columns = outline.top, outline.lines.stop, outline.columns
        parts = [
            (block, slice(max(top - block.top, 0), bottom - block.top))
            for block in self._blocks
            if block.top < bottom and block.top + len(block.frames) > top
        ]
        kinds = np.concatenate([block.kinds[lines, columns] for block, lines in parts])
        contrast = np.concatenate([block.contrast[lines, columns] for block, lines in parts])
        counts = np.concatenate([block.frames[lines, columns] for block, lines in parts])
        mark_shadow(outline, kinds, contrast, self.masks)
        food = outline.where(kinds == Kind.FOOD)
        solid = outline.where(kinds >= Kind.FOOD).mask
        clipped = (cut and solid[-1].any()) or (top == self._resumed_at and solid[0].any())
        too_long = bottom - top > self.max_lines or any(
            other.lines.stop == top
            and other.left <= columns.stop
            and other.columns.stop >= columns.start
            for other in self._cuts
        )
        return Passed(
            outline,
            food,
            mean_spectrum(counts, self.masks.correction, food),
            outline.where(kinds == Kind.GLARE).n_pixels / outline.n_pixels,
            whole=not (clipped or too_long),
        )
