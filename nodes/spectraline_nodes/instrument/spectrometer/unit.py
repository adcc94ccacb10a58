"""One open spectrometer: its settings, its frames and their corrections."""

import math
import time
from threading import Event
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from spectraline_nodes.instrument.spectrometer.attached import Attached
from spectraline_nodes.instrument.spectrometer.link import BadFrame
from spectraline_schemas.errors import InputError
from spectraline_schemas.line.spectrometer import EdgeTrigger, Seabreeze
from spectraline_schemas.messages.context import Axis
from spectraline_schemas.spectra import Floats

FREE_RUNNING = 0
EDGE_MODES = {"USB2000PLUS": 4, "FLAMES": 4, "NIRQUEST512": 3, "NIRQUEST256": 3}
STALL_S = 1
"""A frame that is this much overdue will not come."""


class Unit:
    """Set up afresh at each opening, since opening makes a spectrometer forget its settings."""

    def __init__(self, source: Attached, settings: Seabreeze, stopping: Event) -> None:
        self._source, self._settings, self._stopping = source, settings, stopping
        self.model: str = source.device.model
        self.serial: str = source.device.serial_number
        features: Any = source.device.f  # The library's types omit what its Python backend adds.
        self._detector, self._cooler = features.spectrometer, features.thermo_electric
        self._heard_s = time.monotonic()
        self.full_scale: float = self._detector.get_maximum_intensity()
        self.integration_ms = self.shortest_ms = self._limits_us[0] / 1000

        wavelengths_nm = self._detector.get_wavelengths()
        if not (np.diff(wavelengths_nm) > 0).all():
            raise self._refusal("holds no usable wavelength calibration; have it recalibrated")
        low_nm, high_nm = settings.range_nm or (-math.inf, math.inf)
        kept = np.flatnonzero((low_nm <= wavelengths_nm) & (wavelengths_nm <= high_nm))
        if len(kept) < 2:
            span = f"{wavelengths_nm[0]:.0f} to {wavelengths_nm[-1]:.0f} nm"
            raise self._refusal(f"covers {span}; change range_nm")
        self.axis = Axis(positions=wavelengths_nm[kept].tolist(), quantity="counts")
        self._starts = np.maximum(kept - settings.boxcar, 0)
        self._stops = np.minimum(kept + settings.boxcar + 1, len(wavelengths_nm))
        self.used = slice(self._starts[0], self._stops[-1])
        """The pixels that reach the spectrum."""

        # For a NIRQuest, which has none, the library gives a list of one empty tuple.
        self._dark_pixels = np.ravel(self._detector.get_electric_dark_pixel_indices()).astype(int)
        if settings.correct_dark_counts and not self._dark_pixels.size:
            raise self._refusal("has no electric dark pixels; remove correct_dark_counts")
        self._response: Polynomial | None = None
        if settings.correct_nonlinearity:
            stored = features.nonlinearity_coefficients
            self._response = Polynomial(stored.get_nonlinearity_coefficients() if stored else 1)
            if not self._response.coef[1:].any():
                raise self._refusal("holds no nonlinearity data; remove correct_nonlinearity")
        if settings.cooler_c is not None and self._cooler is None:
            raise self._refusal("has no cooler; remove cooler_c")

    @property
    def _limits_us(self) -> tuple[int, int]:
        shortest_us, beyond_us = self._detector.get_integration_time_micros_limits()
        return shortest_us, beyond_us - 1

    def start(self, integration_ms: float) -> None:
        """Leave it running free."""
        self._set_integration(integration_ms)
        self._detector.set_trigger_mode(FREE_RUNNING)
        if self._settings.cooler_c is not None:
            self._cooler.set_temperature_setpoint_degrees_celsius(self._settings.cooler_c)
            self._cooler.enable_tec(True)
        self._flush(integration_ms)

    def expose(self, integration_ms: float) -> None:
        previous_ms = self.integration_ms
        self._set_integration(integration_ms)
        self._flush(previous_ms)

    def arm(self, trigger: EdgeTrigger) -> None:
        """Wait for edges from now on. Only closing undoes it: a change of mode can hang a unit."""
        mode = trigger.mode or EDGE_MODES.get(self.model)
        if mode not in self._detector._trigger_modes:
            modes = ", ".join(str(int(mode)) for mode in sorted(self._detector._trigger_modes))
            raise self._refusal(f"has modes {modes}; set the trigger's `mode` from its data sheet")
        self._detector.set_trigger_mode(mode)

    def poll(self, wait_ms: int) -> Floats | None:
        """Uncorrected counts, if a frame comes in this time. If not, the request stays open."""
        frame: Floats | None = self._source.link.poll(self._detector.get_intensities, wait_ms)
        if frame is None:
            self._stopping.wait(0.001)  # Never spin on a timeout that comes early.
        else:
            self._heard_s = time.monotonic()
        return frame

    def frame(self, extra_ms: float = 0) -> Floats:
        """The next free-running frame. The one under way may have to end first."""
        end_s = time.monotonic() + (2 * self.integration_ms + extra_ms) / 1000 + STALL_S
        overdue = False
        while not (overdue or self._stopping.is_set()):
            overdue = time.monotonic() > end_s
            if (frame := self.poll(200)) is not None:
                return frame
        raise TimeoutError("it sent no spectrum")

    def saturates(self, frames: Floats) -> bool:
        return bool(frames[..., self.used].max() >= self._settings.saturation * self.full_scale)

    def spectrum(self, frames: Floats) -> Floats:
        """The corrected mean of (n_scans, n_pixels) counts, on the axis."""
        if not np.ptp(frames, axis=1).all():
            raise BadFrame("every pixel had the same count")
        dark = frames[:, self._dark_pixels].mean(1, keepdims=True) if self._dark_pixels.size else 0
        signal = frames - dark
        if self._response is not None:
            with np.errstate(all="ignore"):
                signal = signal / self._response(signal)
        mean = (signal if self._settings.correct_dark_counts else signal + dark).mean(axis=0)
        if not np.isfinite(mean).all():
            raise BadFrame("its nonlinearity correction gave no finite result")
        sums = np.concatenate([[0], mean.cumsum()])
        smoothed: Floats = (sums[self._stops] - sums[self._starts]) / (self._stops - self._starts)
        return smoothed

    def temperature_c(self) -> float | None:
        return float(self._cooler.read_temperature_degrees_celsius()) if self._cooler else None

    def ping(self) -> None:
        """Notice a pulled cable while the belt is idle."""
        if time.monotonic() - self._heard_s > STALL_S:
            self._source.device.get_serial_number()

    def _set_integration(self, integration_ms: float) -> None:
        step_us = self._detector._integration_time_base  # A millisecond on a NIRQuest.
        time_us = round(integration_ms * 1000) // step_us * step_us
        shortest_us, longest_us = self._limits_us
        if not shortest_us <= time_us <= longest_us:
            span = f"{shortest_us / 1000:g} to {longest_us / 1000:g} ms"
            raise self._refusal(f"integrates for {span}; change integration_ms")
        self._detector.set_integration_time_micros(time_us)
        self.integration_ms = time_us / 1000

    def _flush(self, previous_ms: float) -> None:
        """The next frame may have the old exposure, or be one that nobody here asked for."""
        self.frame(previous_ms)
        self._source.drain()

    def _refusal(self, why: str) -> InputError:
        return InputError(f"The {self.model} {self.serial} {why}.")
