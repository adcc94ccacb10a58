"""Simulated eggs in transmission. The physics is plausible, and none of it is a measurement."""

import numpy as np

from spectraline_schemas.spectra import Floats, Spectra

WAVELENGTHS_NM = np.arange(501.0, 1001.0)
EMPTY_CUP_SHARE = 0.01
FULL_SCALE = 65_535
DARK_COUNTS = 1_400
READ_NOISE_COUNTS = 8
ELECTRONS_A_COUNT = 10
"""Over all the scans that are averaged."""


def _band(centre_nm: float, width_nm: float) -> Floats:
    return np.exp(-0.5 * ((WAVELENGTHS_NM - centre_nm) / width_nm) ** 2)


# Planck's law for a halogen lamp at 3,000 K, seen through a silicon detector.
_LAMP = WAVELENGTHS_NM**-5 / np.expm1(1.4388e7 / (WAVELENGTHS_NM * 3000)) * _band(640, 210)
_LAMP *= 52_000 / _LAMP.max()
_SHELL_PIGMENT = 0.5 * _band(539, 12) + 0.7 * _band(589, 14) + _band(643, 13)
_YOLK = _band(470, 45)
_WATER = 0.12 * _band(740, 22) + 0.1 * _band(840, 28) + _band(970, 34)
_THIN_ALBUMEN = _band(695, 30) + 0.6 * _band(905, 24) - 0.4 * _band(790, 35)


class EggBench:
    """A lamp, a spectrometer and a supply of eggs."""

    def __init__(self, seed: int | None = None) -> None:
        self._random = np.random.default_rng(seed)

    def dark(self) -> Floats:
        mean: Floats = self._counts(np.zeros((50, 1))).mean(axis=0)
        return mean

    def white(self) -> Floats:
        mean: Floats = self._counts(np.ones((50, 1))).mean(axis=0)
        return mean

    def cups(self, count: int) -> Floats:
        """Counts from cups on the belt. Now and then one is empty, and the lamp shines through."""
        transmittance, _ = self._eggs(count)
        transmittance[self._random.random(count) < EMPTY_CUP_SHARE] = 3
        return self._counts(transmittance)

    def calibration(self, count: int) -> Spectra:
        """Eggs with their Haugh units, as a lab would measure them."""
        transmittance, haugh = self._eggs(count)
        dark = self.dark()
        return Spectra(
            axis=WAVELENGTHS_NM,
            values=(self._counts(transmittance) - dark) / (self.white() - dark),
            ids=[f"simulated-lab-{number + 1:03}" for number in range(count)],
            quantity="transmittance",
            columns={"haugh": (haugh + self._random.normal(0, 1.5, count)).round(1)},
            source="simulated eggs",
        )

    def _eggs(self, count: int) -> tuple[Floats, Floats]:
        def vary(mean: float, deviation: float) -> Floats:
            return self._random.normal(mean, deviation, (count, 1))

        days = self._random.uniform(0, 18, (count, 1))
        haugh = 42 + 46 * np.exp(-days / 13) + vary(0, 3)
        path = vary(1, 0.05)
        shell_scatter = vary(0.3, 0.03) * (WAVELENGTHS_NM / 700) ** -vary(1, 0.08)
        contents = (
            vary(0.35, 0.04) * _YOLK
            + (vary(0.3, 0.01) - 0.0015 * days) * _WATER
            + (0.0022 * (95 - haugh) + vary(0, 0.003)) * _THIN_ALBUMEN
        )
        absorbance = shell_scatter + vary(0.16, 0.03) * _SHELL_PIGMENT + path * contents
        return 10**-absorbance, haugh[:, 0]

    def _counts(self, transmittance: Floats) -> Floats:
        light = transmittance * _LAMP * self._random.normal(1, 0.002, (len(transmittance), 1))
        noise = np.sqrt(light / ELECTRONS_A_COUNT + READ_NOISE_COUNTS**2)
        return np.minimum(self._random.normal(light + DARK_COUNTS, noise), FULL_SCALE).round()
