"""Reflectance = (counts − dark) / (white − dark), for each cell of the sensor."""

from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from spectraline_schemas.errors import InputError

type Frames = NDArray[Any]
"""Shape (lines, samples, bands), as the camera wrote them."""
type Singles = NDArray[np.float32]
type Mask = NDArray[np.bool_]

DIM = 0.005
"""A cell that gets less than this share of the best band's light is too dim to use."""
WEAK = 0.5
"""So is one that gives less than this share of what the columns beside it give."""
FULL_SCALES = frozenset((1 << bits) - 1 for bits in (8, 10, 12, 14, 16))


class Correction:
    """An offset and a gain for each sensor column and band.

    A cell with no gain is dead or dim, and is interpolated from the nearest good bands of its
    column. A column with few good cells is `blind`, and its pixels are not used.
    """

    def __init__(self, offset: Singles, gain: Singles, full_scale: int | None = None) -> None:
        good = gain > 0
        self.blind: Mask = good.sum(axis=1) < good.sum(axis=1).max() / 2
        self.dim_bands: Mask = good[~self.blind].mean(axis=0) < 0.5
        self.n_dead = int((~good[~self.blind][:, ~self.dim_bands]).sum())
        self.offset, self.gain, self.full_scale = offset, gain, full_scale
        self._by_band = np.asfortranarray(offset), np.asfortranarray(gain)
        self._idle = not offset.any() and bool((gain == 1).all())

        self._columns, self._bands = np.nonzero(~good & ~self.blind[:, None])
        below, above = (side[self._columns, self._bands] for side in nearest_good(good))
        self._below = np.where(below < 0, above, below)
        self._above = np.where(above == good.shape[1], below, above)
        gap = np.maximum(self._above - self._below, 1)
        self._share = ((self._bands - self._below) / gap).astype(np.float32)

    @classmethod
    def scaling(cls, shape: tuple[int, ...], scale: float, dark: Frames | None = None) -> Self:
        """For a cube without a white reference. `shape` is a frame's."""
        offset = np.zeros(shape, np.float32) + (0 if dark is None else _mean_frame(dark))
        return cls(offset, np.full(shape, 1 / scale, np.float32))

    @classmethod
    def from_references(cls, dark: Frames | None, white: Frames, source: str) -> Self:
        """Average the frames of each reference. `source` names the white one in messages."""
        bright = _mean_frame(white)
        offset = np.zeros_like(bright) if dark is None else _mean_frame(dark)
        span = np.nan_to_num(bright - offset, posinf=0, neginf=0)
        # The first frames are enough to tell the read noise.
        noise = 0.0 if dark is None else np.nanmedian(dark[:16].std(axis=0, dtype=np.float32))
        best = np.quantile(span, 0.75, axis=0).max()
        if not best > max(20 * noise, 0.05 * np.nanmedian(offset), 0):
            raise InputError(
                f"{source} is hardly brighter than the dark reference. Check that the two are "
                "not swapped, or record it again with the lamps on."
            )
        beside = sliding_window_view(np.pad(span, ((2, 2), (0, 0)), "reflect"), 5, axis=0)
        good = span > np.maximum(WEAK * np.sort(beside)[..., 2], max(DIM * best, 3 * noise))
        full_scale = None
        if white.dtype.kind in "iu":
            peak = bright[good].max()
            full_scale = min((top for top in FULL_SCALES if top >= peak), default=None)
            if (clipped := np.mean(bright[good] == full_scale)) > 0.01:
                raise InputError(
                    f"{source} is saturated: {clipped:.0%} of it reads {full_scale:,}. Shorten "
                    "the exposure, and record the references and the food again."
                )
        gain = np.divide(1, span, out=np.zeros_like(span), where=good)
        return cls(np.nan_to_num(offset), gain, full_scale)

    def apply(self, frames: Frames, columns: slice = slice(None)) -> Singles:
        """Correct frames that cover those columns. The result reshapes to rows without a copy."""
        if abs(frames.strides[2]) <= abs(frames.strides[1]):
            values, offset, gain = frames.astype(np.float32, order="C"), self.offset, self.gain
        else:  # Bands stay outermost, as in the file: transposing would cost more than the rest.
            values = frames.transpose(2, 0, 1).astype(np.float32, order="C").transpose(1, 2, 0)
            offset, gain = self._by_band
        if not self._idle:
            values -= offset[columns]
            values *= gain[columns]
            self._repair(values, columns)
        return values

    def total(self, frames: Frames, columns: slice, mask: Mask) -> NDArray[np.float64]:
        """The sum of the corrected spectra of `frames[mask]`, which cover those columns.

        Correction is linear, so each column's counts are summed first and corrected once.
        """
        sums = np.einsum("lsb,ls->sb", frames, mask.astype(np.float32))
        sums -= self.offset[columns] * mask.sum(axis=0, dtype=np.float32)[:, None]
        sums *= self.gain[columns]
        self._repair(sums[None], columns)
        total: NDArray[np.float64] = sums.sum(axis=0, dtype=np.float64)
        return total

    def _repair(self, values: Singles, columns: slice) -> None:
        left, right, _ = columns.indices(len(self.gain))
        cells = slice(*self._columns.searchsorted((left, right)))
        if cells.start < cells.stop:
            at = self._columns[cells] - left
            below, above = values[:, at, self._below[cells]], values[:, at, self._above[cells]]
            values[:, at, self._bands[cells]] = below + self._share[cells] * (above - below)


def nearest_good(good: Mask) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Along the last axis, the nearest True at or before each place (or −1), and after (or n)."""
    n = good.shape[-1]
    before = np.maximum.accumulate(np.where(good, np.arange(n), -1), axis=-1)
    after = np.minimum.accumulate(np.where(good, np.arange(n), n)[..., ::-1], axis=-1)
    return before, after[..., ::-1]


def _mean_frame(frames: Frames) -> Singles:
    return np.ascontiguousarray(frames.mean(axis=0, dtype=np.float64), np.float32)
