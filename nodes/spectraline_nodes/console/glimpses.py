"""Each lane's latest spectrum, and what is needed to draw it."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from spectraline_models.runtime import model_file
from spectraline_models.runtime.adapter import correction
from spectraline_models.runtime.grades import Grades
from spectraline_nodes.announced import announced
from spectraline_nodes.bus import Bus, Delivery
from spectraline_schemas import topics
from spectraline_schemas.manifest import SPECTRUM, Manifest
from spectraline_schemas.messages.batches import Raw
from spectraline_schemas.messages.context import ModelFile
from spectraline_schemas.spectra import AxisUnit, Floats

GLIMPSES_PER_S = 20
"""Of all lanes together. One lane gets one a second at the most."""


@dataclass(frozen=True, eq=False)
class Outline:
    """What the pages show of a model. None of its steps is run here."""

    digest: str
    manifest: Manifest
    axis: Floats
    bands: Floats

    @classmethod
    def of(cls, file: ModelFile) -> Self:
        manifest, arrays = model_file.unpack(bytes(file.body))
        return cls(file.digest, manifest, arrays["axis"].copy(), arrays["bands"].copy())

    @cached_property
    def grades(self) -> Grades | None:
        classes = {each.name: getattr(each, "classes", None) for each in self.manifest.targets}
        return Grades(self.manifest.grades, classes) if self.manifest.grades else None

    def limits(self, target: str) -> list[float]:
        """The values of a target at which the grade can change."""
        return self.grades.limits(target) if self.grades else []

    def spans(self, unit: AxisUnit) -> list[tuple[float, float]]:
        """Each run of neighbouring bands that the predictions rest on."""
        used = np.zeros(len(self.axis) + 2, dtype=bool)
        used[1 + np.searchsorted(self.axis[:-1], self.bands)] = True
        firsts, ends = np.flatnonzero(np.diff(used)).reshape(-1, 2).T
        edges = np.interp(
            np.column_stack([firsts - 0.5, ends - 0.5]), np.arange(len(self.axis)), self.axis
        )
        edges = edges if unit == self.manifest.axis_unit else 1e7 / edges
        return [(min(pair), max(pair)) for pair in edges.tolist()]


@dataclass(frozen=True, eq=False)
class Spectrum:
    CORRECTED = "share of the white"

    sample_id: str
    positions: Floats
    values: Floats
    unit: AxisUnit
    quantity: str


class Glimpses:
    """Between two glimpses there is no subscription, so the broker sends the console no spectra."""

    def __init__(self, bus: Bus) -> None:
        self.spectra: dict[str, Spectrum] = {}
        """By lane."""
        self._bus = bus
        self._pause_s = max(1, len(bus.line.lanes) / GLIMPSES_PER_S)
        self.models = announced(bus, topics.MODEL, Outline.of)
        self.references = announced(bus, topics.REFERENCE, lambda reference: reference)
        self._axes = announced(bus, topics.AXIS, lambda axis: axis)
        self._awaited: set[str] = set()
        for lane in bus.line.lanes:
            self._open(lane.name)

    def _open(self, lane: str) -> None:
        self._awaited.add(lane)
        self._bus.subscribe(topics.RAW, self._glimpse, lane=lane)

    def _glimpse(self, delivery: Delivery[Raw]) -> None:
        lane, raw = delivery.lane, delivery.message
        if lane not in self._awaited:
            return
        self._awaited.remove(lane)
        self._bus.deafen(topics.RAW, lane=lane)
        self._bus.later(self._pause_s, partial(self._open, lane))
        if axis := self._axes.get((lane, raw.axis)):
            values = raw.arrays[SPECTRUM][-1].copy()
            quantity: str = axis.quantity or "intensity"
            reference = self.references.get((lane, raw.reference))
            if quantity == "counts" and reference and reference.dark and reference.white:
                dark, white = np.array(reference.dark.counts), np.array(reference.white.counts)
                values, quantity = correction(dark, white)(values), Spectrum.CORRECTED
            self.spectra[lane] = Spectrum(
                raw.sample_ids[-1], np.array(axis.positions), values, axis.unit, quantity
            )
