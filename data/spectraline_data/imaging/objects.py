"""Connected objects, followed from frame to frame. A whole cube is simply one long feed."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from spectraline_data.imaging.correction import Mask

MIN_PIXELS = 25
"""Anything smaller is a crumb, or noise."""


@dataclass(frozen=True, eq=False)
class Region:
    """Some pixels: a mask, and the line and column of its corner."""

    top: int
    left: int
    mask: Mask

    @property
    def lines(self) -> slice:
        return slice(self.top, self.top + self.mask.shape[0])

    @property
    def columns(self) -> slice:
        return slice(self.left, self.left + self.mask.shape[1])

    @property
    def box(self) -> tuple[slice, slice]:
        return self.lines, self.columns

    @property
    def n_pixels(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def centre(self) -> tuple[float, float]:
        """The mean line and column."""
        by_line, by_column = self.mask.sum(axis=1), self.mask.sum(axis=0)
        return (
            self.top + float(by_line @ np.arange(len(by_line)) / by_line.sum()),
            self.left + float(by_column @ np.arange(len(by_column)) / by_column.sum()),
        )

    def overlap(self, other: Region) -> int:
        """The number of pixels that lie in both."""
        top, bottom = max(self.top, other.top), min(self.lines.stop, other.lines.stop)
        left, right = max(self.left, other.left), min(self.columns.stop, other.columns.stop)
        if top >= bottom or left >= right:
            return 0
        own, others = (
            r.mask[top - r.top : bottom - r.top, left - r.left : right - r.left]
            for r in (self, other)
        )
        return int(np.count_nonzero(own & others))

    def where(self, keep: Mask) -> Self:
        """The pixels for which `keep`, of the mask's shape, holds too."""
        return type(self)(self.top, self.left, self.mask & keep)


@dataclass(eq=False, slots=True)
class _Growing:
    top: int
    runs: list[tuple[int, int, int]] = field(default_factory=list)
    """Line, first column, and the column after the last."""
    joined: _Growing | None = None

    def root(self) -> _Growing:
        while self.joined:
            self = self.joined
        return self

    def join(self, other: _Growing) -> _Growing:
        small, large = sorted((self, other), key=lambda part: len(part.runs))
        large.top, small.joined = min(small.top, large.top), large
        large.runs += small.runs
        return large

    def region(self) -> Region:
        lines, starts, stops = zip(*self.runs, strict=True)
        left = min(starts)
        mask = np.zeros((max(lines) + 1 - self.top, max(stops) - left), bool)
        for line, start, stop in self.runs:
            mask[line - self.top, start - left : stop - left] = True
        return Region(self.top, left, mask)


class Tracker:
    """Joins each line's runs of pixels to those of the line before, corners included."""

    def __init__(self, min_pixels: int = MIN_PIXELS) -> None:
        self.min_pixels = min_pixels
        self.n_lines = 0
        self._previous: list[tuple[int, int, _Growing]] = []

    @property
    def oldest_line(self) -> int:
        """The first line that an unfinished object covers, or else the next line."""
        return min((part.root().top for *_, part in self._previous), default=self.n_lines)

    def feed(self, present: Mask) -> list[Region]:
        """Take more lines, shape (lines, samples), and return the objects that they finish."""
        padded = np.zeros((len(present), present.shape[1] + 2), bool)
        padded[:, 1:-1] = present
        return [
            region
            for changes in padded[:, 1:] != padded[:, :-1]
            for region in self._advance(changes.nonzero()[0].tolist())
        ]

    def cut(self, before: int | None = None) -> list[Region]:
        """End the unfinished objects that began before that line, or all of them."""
        roots = (part.root() for *_, part in self._previous)
        ended = dict.fromkeys(root for root in roots if before is None or root.top < before)
        self._previous = [run for run in self._previous if run[2].root() not in ended]
        return self._regions(list(ended))

    def _advance(self, edges: list[int]) -> list[Region]:
        above, current, first = self._previous, [], 0
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            while first < len(above) and above[first][1] < start:
                first += 1
            owner, index = None, first
            while index < len(above) and above[index][0] <= stop:
                root = above[index][2].root()
                owner = root if owner is None or owner is root else owner.join(root)
                index += 1
            owner = owner or _Growing(self.n_lines)
            owner.runs.append((self.n_lines, start, stop))
            current.append((start, stop, owner))
        self._previous = current
        self.n_lines += 1
        alive = {part.root() for *_, part in current}
        roots = dict.fromkeys(part.root() for *_, part in above)
        return self._regions([root for root in roots if root not in alive])

    def _regions(self, parts: list[_Growing]) -> list[Region]:
        return [
            part.region()
            for part in parts
            if sum(stop - start for _, start, stop in part.runs) >= self.min_pixels
        ]


def reading_order(regions: list[Region]) -> list[Region]:
    """Row by row, and left to right within a row, as a person would number a tray."""
    rows: list[list[Region]] = []
    row_end = 0
    for (line, _), region in sorted(((r.centre, r) for r in regions), key=lambda pair: pair[0]):
        if line >= row_end:
            rows.append([])
            row_end = region.lines.stop
        rows[-1].append(region)
    return [region for row in rows for region in sorted(row, key=lambda r: r.centre[1])]
