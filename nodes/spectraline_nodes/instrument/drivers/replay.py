"""Plays a file of spectra."""

import time
from collections.abc import Sequence

import numpy as np

from spectraline_data.formats import read
from spectraline_nodes.instrument.driver import Bench, Reading
from spectraline_nodes.instrument.drivers.pacer import Pacer
from spectraline_schemas.line.instruments import Replay
from spectraline_schemas.messages.context import Axis


class Player:
    def __init__(self, settings: Replay, bench: Bench) -> None:
        spectra = read(settings.file, quantity=settings.quantity)
        self._axis = Axis(
            positions=spectra.axis.tolist(), unit=spectra.unit, quantity=spectra.quantity
        )
        with np.errstate(over="ignore"):
            self._rows = list(zip(spectra.values.astype(np.float32), spectra.ids, strict=True))
        self._pacer = Pacer(settings.rate, settings.items or len(spectra), bench)

    def open(self) -> Axis:
        return self._axis

    def read(self) -> Sequence[Reading]:
        rows = [self._rows[number % len(self._rows)] for number in self._pacer.due()]
        now_ns = time.monotonic_ns()
        return [Reading(now_ns, values, self._axis, "ok", sample_id) for values, sample_id in rows]

    def close(self) -> None:
        pass


create = Player
