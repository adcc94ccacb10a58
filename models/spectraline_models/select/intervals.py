"""What the methods that choose whole stretches of the spectrum share."""

import numpy as np

from spectraline_models.select.base import BandSelector
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices


def interval_edges(n_bands: int, n_intervals: int) -> Indices:
    """Where equal intervals start and end. The first few take the bands left over."""
    n_intervals = min(n_intervals, n_bands)
    size, extra = divmod(n_bands, n_intervals)
    numbers = np.arange(n_intervals + 1)
    return numbers * size + np.minimum(numbers, extra)


class IntervalSelector(BandSelector):
    """Keeps contiguous bands. See `BandSelector` for the shared parameters and attributes.

    Attributes
    ----------
    ranges_ : list of (int, int)
        Each chosen interval's first band, and the band after its last.
    errors_ : ndarray
        E of every candidate.
    """

    def _best_of(self, search: Search, candidates: Indices) -> tuple[int, Indices]:
        """The best of `candidates` (n_candidates, n_ranges, 2), and its bands."""

        def bands_of(ranges: list[list[int]]) -> Indices:
            return np.concatenate([search.every_band[start:stop] for start, stop in ranges])

        self.errors_ = search.errors(map(bands_of, candidates.tolist()))
        live_before = np.cumulative_sum(search.live, include_initial=True)
        has_live_band = np.diff(live_before[candidates]).any(axis=(1, 2))
        best = int(np.where(has_live_band, self.errors_, np.inf).argmin())
        self.ranges_ = [(start, stop) for start, stop in candidates[best].tolist()]
        return best, bands_of(candidates[best].tolist())
