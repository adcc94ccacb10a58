"""Simulated eggs passing a simulated spectrometer."""

import time
from collections.abc import Mapping, Sequence

from spectraline_data.simulate.eggs import WAVELENGTHS_NM, EggBench
from spectraline_nodes.instrument.driver import Bench, Reading
from spectraline_nodes.instrument.drivers.pacer import Pacer
from spectraline_schemas.line.instruments import Simulator
from spectraline_schemas.messages.context import Axis, ReferenceSpectrum


class SimulatedEggs:
    needs_no_operator = True

    def __init__(self, settings: Simulator, bench: Bench) -> None:
        self._bench = EggBench(settings.seed)
        self._axis = Axis(positions=WAVELENGTHS_NM.tolist(), quantity="counts")
        self._pacer = Pacer(settings.rate, settings.items, bench)

    def open(self) -> Axis:
        return self._axis

    def read(self) -> Sequence[Reading]:
        if not (numbers := self._pacer.due()):
            return []
        counts, now_ns = self._bench.cups(len(numbers)), time.monotonic_ns()
        return [
            Reading(now_ns, values, self._axis, sample_id=f"simulated-{number + 1:06}")
            for number, values in zip(numbers, counts, strict=True)
        ]

    def close(self) -> None:
        pass

    def exposure(self) -> Mapping[str, float | str]:
        return {"serial": "simulated"}

    def measure_reference(self, kind: str) -> ReferenceSpectrum:
        counts = self._bench.dark() if kind == "dark" else self._bench.white()
        return ReferenceSpectrum(
            counts=counts.tolist(), time_ns=time.time_ns(), exposure=dict(self.exposure())
        )


create = SimulatedEggs
