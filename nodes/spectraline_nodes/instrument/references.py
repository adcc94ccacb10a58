"""The dark and white references of one instrument."""

import math
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from spectraline_nodes.stored import Stored
from spectraline_schemas.errors import InputError
from spectraline_schemas.line.instrument import InstrumentSettings
from spectraline_schemas.messages.context import Axis, Reference, ReferenceSpectrum

WARNING_SHARE = 0.9
MIN_CONTRAST = 0.25
"""A white's brightest tenth of the bands must exceed the dark by this share of the dark."""
UNLIT = 0.001
"""A band with less than this share of the best band's white − dark would give only noise."""


class _Saved(Stored):
    instrument: str = ""
    """Its kind. The simulator's references must never correct what takes its place."""
    reference: Reference | None = None


class References:
    """Ages run on the monotonic clock. Only the time between two starts is taken from UTC."""

    def __init__(self, folder: Path, settings: InstrumentSettings) -> None:
        self._path, self._instrument = folder / "reference.json", settings.kind
        self._lifetime_s = settings.reference_hours * 3600
        saved = _Saved.load(self._path)
        self.latest = saved.reference if saved.instrument == self._instrument else None
        self._usable = self._without_unlit_bands()
        self._taken_s = {
            kind: time.monotonic() - abs(time.time_ns() - spectrum.time_ns) / 1e9
            for kind, spectrum in self._spectra().items()
        }
        self.valid: Reference | None = None
        """Both references, if they hold now."""
        self.complaint: str | None = None

    @property
    def have_lapsed(self) -> bool:
        return self._usable is not None and self.valid is None

    def take(self, kind: str, spectrum: ReferenceSpectrum, axis: Axis) -> None:
        """Check it against its partner, and store it."""
        same_axis = self.latest and self.latest.axis == axis.digest
        kept = self._spectra() if same_axis else {}
        pair = {k: s for k, s in kept.items() if s.exposure == spectrum.exposure} | {kind: spectrum}
        if len(spectrum.counts) != len(axis.positions):
            raise InputError("The reference does not have the instrument's bands; take it again.")
        if len(pair) == 2:
            dark, white = np.array(pair["dark"].counts), np.array(pair["white"].counts)
            if np.quantile(white - dark, 0.9) <= MIN_CONTRAST * abs(np.median(dark)):
                raise InputError(
                    "The white would be hardly brighter than the dark. Block all light for the "
                    "dark, and check the lamp and the tile for the white."
                )
        reference = Reference(axis=axis.digest, dark=pair.get("dark"), white=pair.get("white"))
        _Saved(instrument=self._instrument, reference=reference).saved(self._path)
        self.latest = reference
        self._usable = self._without_unlit_bands()
        self._taken_s[kind] = time.monotonic()

    def review(self, axis: Axis | None, exposure: Mapping[str, float | str] | None) -> None:
        """Bring `valid` and `complaint` up to date."""
        spectra = self._spectra()
        self.valid = None
        if lacking := [kind for kind in ("dark", "white") if kind not in spectra]:
            problem = f"There is no {' or '.join(lacking)} reference"
        elif (axis and self.latest and axis.digest != self.latest.axis) or any(
            exposure is not None and s.exposure != exposure for s in spectra.values()
        ):
            problem = "The references were taken with other settings"
        elif (age_s := time.monotonic() - min(self._taken_s.values())) > self._lifetime_s:
            problem = "The references have expired"
        else:
            self.valid, soon = self._usable, age_s > WARNING_SHARE * self._lifetime_s
            minutes = math.ceil((self._lifetime_s - age_s) / 60)
            problem = f"The references expire within {minutes} min" if soon else ""
        commands = (f"`spectraline reference {kind}`" for kind in lacking or ("dark", "white"))
        self.complaint = f"{problem}. Run {' and '.join(commands)}." if problem else None

    def _without_unlit_bands(self) -> Reference | None:
        """The pair. Where the white is set to the dark, the line and the archive bridge a band."""
        if not (self.latest and (dark := self.latest.dark) and (white := self.latest.white)):
            return None
        span = np.subtract(white.counts, dark.counts)
        counts = np.where(span > UNLIT * np.quantile(span, 0.99), white.counts, dark.counts)
        masked = white.model_copy(update={"counts": counts.tolist()})
        return Reference(axis=self.latest.axis, dark=dark, white=masked)

    def _spectra(self) -> dict[str, ReferenceSpectrum]:
        pair = {"dark": self.latest.dark, "white": self.latest.white} if self.latest else {}
        return {kind: spectrum for kind, spectrum in pair.items() if spectrum}
