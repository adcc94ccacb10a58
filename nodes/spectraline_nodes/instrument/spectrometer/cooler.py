"""Whether a cooled detector is at its temperature."""

import time

from spectraline_nodes.hardware.alarms import Alarms
from spectraline_nodes.instrument.spectrometer.unit import Unit
from spectraline_schemas.errors import InputError
from spectraline_schemas.line.spectrometer import Seabreeze


class Cooler:
    """Dark current follows the temperature, so references hold only near the set point."""

    def __init__(self, settings: Seabreeze, alarms: Alarms) -> None:
        self._settings, self._alarms = settings, alarms
        self.temperature_c: float | None = None
        self._held_since_s: float | None = None

    @property
    def holds(self) -> bool:
        return self._settings.cooler_c is None or self._held_since_s is not None

    def check(self, unit: Unit) -> None:
        if (temperature_c := unit.temperature_c()) is None:
            return
        self.temperature_c, wanted_c = temperature_c, self._settings.cooler_c
        if wanted_c is None or abs(temperature_c - wanted_c) <= self._settings.cooler_tolerance_c:
            self._held_since_s = self._held_since_s or time.monotonic()
            self._alarms.set("cooler", None)
        else:
            self._held_since_s = None
            self._alarms.set(
                "cooler",
                f"The detector is at {temperature_c:.1f} °C, not {wanted_c:g}. Items fail safe "
                "until it is. If this goes on, check the cooler's supply and fan.",
            )

    def require_settled(self, unit: Unit) -> None:
        self.check(unit)
        settle_s, now_s = self._settings.cooler_settle_s, time.monotonic()
        held_s = now_s - (self._held_since_s or now_s)
        if self._settings.cooler_c is not None and (not self.holds or held_s < settle_s):
            raise InputError(
                f"The detector is at {self.temperature_c} °C, and has held "
                f"{self._settings.cooler_c:g} °C for {held_s:.0f} of {settle_s:g} s. Wait, and "
                "try again."
            )
