"""Which of a table's headings are band positions."""

import functools
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectraline_data.formats.axes import in_known_unit
from spectraline_data.formats.cells import Cell, DecimalMark, folded, number, text

NEAREST, FARTHEST = 100, 60_000
"""The positions, in nm or cm-1, between which a heading can be a band."""

_UNIT = re.compile(r"(?<![a-z])(nm|[uμ]m|cm[ ^._]{0,2}[-−]?1|1/cm)(?![a-z\d])|^nm|^x(?![a-z])")
_BAND_WORDS = re.compile(
    r"[artw]?|w[lnv]|wave\w*|lambda|λ|band|abs\w*|refl\w*|trans\w*|spc|spectr\w*|[nm]ir"
)
_REGION = re.compile(r"uv|vis|uvvis|v?nir|swir|m?ir")
_HEADING = re.compile(r"(\D*?)((?:^-)?\d+(?:[ '.,_]\d+)*(?:e[+-]?\d+)?)(\D*)")
_CHANNEL = re.compile(r"^(\D+\d+ ?[(\[](?=\d)|[a-z]+\d{1,2}[ _:-]+(?=\d{3}))")
"""What numbers a band before its position, as in `F1 415 nm` and `Band 1 (415 nm)`."""
_PUNCTUATION = re.compile(r"[\s_.:()\[\]-]")
_MAX_STRAYS = 4
FEWEST_OF_A_FAMILY = 8
"""Fewer headings of a second kind are more likely lab values than bands."""


class _Band(NamedTuple):
    family: str
    """The heading's words."""
    position: float
    unit: str
    """What marks it as a band, if anything does: a unit or an X."""


@dataclass(frozen=True, eq=False)
class Bands:
    """The headings that are bands."""

    places: NDArray[np.intp]
    positions: NDArray[np.float64]
    """In the unit that `label` names, if it names one."""
    label: str
    """One of the headings."""
    strays: list[int]
    """Places of numeric headings that stand apart from the bands, as a lab column `2024` does."""
    even: bool
    worded: bool
    """Whether the headings have letters besides a unit, as ids such as T101 do."""


@functools.lru_cache(maxsize=64)  # Files from one instrument repeat their axis.
def find_bands(headings: tuple[Cell, ...], mark: DecimalMark, caption: str) -> Bands | None:
    """The largest family of headings that differ only in a position, if they form an axis.

    `caption` is what the table calls them, such as "wavelength (µm)".
    """
    parsed = {
        place: band for place, heading in enumerate(headings) if (band := _parse(heading, mark))
    }
    if len(parsed) < 2:
        return None
    parsed = dict(sorted((parsed | _renamed(headings, parsed)).items()))
    families = _one_axis(parsed)
    family = max(families)
    places = np.array([place for place, band in parsed.items() if band.family in families])
    positions = np.array([parsed[place].position for place in places])
    with_unit, size = np.array([bool(parsed[place].unit) for place in places]), len(places)
    label = text(headings[places[size // 2]])

    scaled, unit = in_known_unit(positions, f"{caption} {label}")
    plausible = ((scaled >= NEAREST) | (unit == "cm-1")) & (scaled <= FARTHEST)
    # Numbers that run on from below any wavelength count channels or samples.
    runs_on = (plausible[1:] != plausible[:-1]) & (np.abs(np.diff(positions)) <= 10)
    if plausible.sum() < (3 if family else 2) or runs_on.any() or (~plausible).sum() > size / 4 > 1:
        return None
    places, positions, with_unit = places[plausible], positions[plausible], with_unit[plausible]

    keep = _main_run(headings, places, positions, with_unit) | with_unit
    places, positions, strays = places[keep], positions[keep], places[~keep].tolist()
    gaps = np.diff(np.sort(positions))
    even = len(gaps) > 2 and 0 < gaps[len(gaps) // 2] / 2 < gaps.min() > gaps.max() / 3
    steps = np.diff(positions)
    if not even and max(np.mean(steps > 0), np.mean(steps < 0)) < (0.9 if size > 30 else 0.75):
        return None
    return Bands(places, positions, label, strays, even, bool(family) and not with_unit.any())


def _parse(heading: Cell, mark: DecimalMark) -> _Band | None:
    words = unit = ""
    if isinstance(heading, str) and not heading.replace(".", "", 1).isdecimal():
        bare = _UNIT.sub("", name := folded(heading))
        unit = "".join(mark[0] for mark in _UNIT.finditer(name))
        if not (match := _HEADING.fullmatch(_CHANNEL.sub("", bare) if unit else bare)):
            return None
        words, heading = _PUNCTUATION.sub("", match[1] + match[3]), match[2].replace("_", ".")
        if not unit and not _BAND_WORDS.fullmatch(words):
            return None
    # Headings are often text, which keeps its decimal point when the values take a comma.
    readings = (
        [number(heading, "."), number(heading, ",")] if mark == "," else [number(heading, ".")]
    )
    if not (known := [reading for reading in readings if reading is not None]):
        return None
    return _Band(words, next((p for p in known if NEAREST <= p <= FARTHEST), known[-1]), unit)


def _renamed(headings: tuple[Cell, ...], parsed: dict[int, _Band]) -> dict[int, _Band]:
    """pandas and R rename further columns 900 to 900.1, 900.2 and so on. These are those."""
    names = [cell if isinstance(cell, str) else text(cell) for cell in headings]
    places, copies = {name: place for place, name in enumerate(names)}, {}
    for place, name in enumerate(names):
        stem, _, count = name.rpartition(".")
        if (band := parsed.get(places.get(stem, -1))) and count.isdecimal() and len(count) < 3:
            is_next = count == "1" or f"{stem}.{int(count) - 1}" in places
            if is_next and band.position >= NEAREST:
                copies[place] = band
    has_fractions = any(
        names[place].endswith(".9") if place in copies else band.position % 1
        for place, band in parsed.items()
    )
    return {place: b for place, b in copies.items() if not (has_fractions and place in parsed)}


def _one_axis(parsed: dict[int, _Band]) -> set[str]:
    """The commonest family, and those that continue it, as `NIR 960 nm` does `VIS 958 nm`."""
    members = defaultdict[str, list[_Band]](list)
    for band in parsed.values():
        members[band.family].append(band)
    first, *others = sorted(members.values(), key=len, reverse=True)
    chosen = [first]
    for bands in others:
        are_regions = _REGION.fullmatch(first[0].family) and _REGION.fullmatch(bands[0].family)
        if are_regions and first[0].unit == bands[0].unit and len(bands) >= FEWEST_OF_A_FAMILY:
            low, high = min(bands).position, max(bands).position
            if all(high < min(taken).position or low > max(taken).position for taken in chosen):
                chosen.append(bands)
    return {bands[0].family for bands in chosen}


def _main_run(
    headings: tuple[Cell, ...],
    places: NDArray[np.intp],
    positions: NDArray[np.float64],
    with_unit: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    """All but the few headings that lie beyond a break at either end, or far off the axis."""
    steps = np.diff(positions)
    breaks = steps * np.sign(np.median(steps)) < 0
    breaks |= with_unit[1:] != with_unit[:-1]
    for joint in np.flatnonzero(np.diff(places) > 1):
        breaks[joint] |= any(map(text, headings[places[joint] + 1 : places[joint + 1]]))
    if len(steps) > 4:
        breaks |= np.abs(steps) > 8 * np.sort(np.abs(steps))[len(steps) * 3 // 4]
    runs = np.concatenate([[0], np.cumsum(breaks)])
    lengths = np.bincount(runs)
    long = np.flatnonzero(lengths > min(_MAX_STRAYS, int(lengths.max()) // 2))
    keep: NDArray[np.bool_] = (runs >= long[0]) & (runs <= long[-1])
    shuffled = breaks[keep[1:] & keep[:-1]].sum() > len(steps) / 5
    axis = positions[np.isin(runs, long)]
    keep &= np.abs(positions - positions.clip(axis.min(), axis.max())) <= np.ptp(axis) / 4
    return keep | (shuffled or keep.sum() < 3 or (~keep).sum() > 2 * _MAX_STRAYS)
