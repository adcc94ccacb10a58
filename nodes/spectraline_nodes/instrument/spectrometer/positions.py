"""Several positions on one item, averaged."""

from dataclasses import replace

import numpy as np

from spectraline_nodes.hardware.alarms import Alarms
from spectraline_nodes.instrument.driver import Reading
from spectraline_schemas.messages.items import Status


class Positions:
    """Groups by pauses and names, never by counting alone, so a lost trigger spoils one item."""

    def __init__(self, count: int, gap_ms: float, alarms: Alarms) -> None:
        self._count, self._gap_ns, self._alarms = count, gap_ms * 1e6, alarms
        self._held: list[Reading] = []

    def add(self, position: Reading) -> list[Reading]:
        """The items that this position completes, or shows to be incomplete."""
        names = {(held.sample_id, held.item_number) for held in (*self._held, position)}
        items = self._finish() if len(names) > 1 else self.overdue(position.clock_ns)
        self._held.append(position)
        return items + self._finish() if len(self._held) == self._count else items

    def overdue(self, clock_ns: int) -> list[Reading]:
        """The item whose next position should have come by this time."""
        if self._held and clock_ns - self._held[-1].clock_ns > self._gap_ns:
            return self._finish()
        return []

    def _finish(self) -> list[Reading]:
        held, self._held = self._held, []
        if len(held) < self._count:
            self._alarms.flash(
                "missed_trigger",
                f"An item had {len(held)} of its {self._count} triggers. Check the sensor and "
                "position_gap_ms.",
            )
        spectra = [p.values for p in held if p.values is not None and p.axis == held[0].axis]
        status: Status = next((p.status for p in held if p.status != "ok"), "ok")
        if len(spectra) < self._count:
            status = "no_spectrum" if status == "ok" else status
            return [replace(held[0], values=None, status=status)]
        return [replace(held[0], values=np.mean(spectra, axis=0), status=status)]
