"""Takes spectra from the lane's `inbox` topic."""

from collections.abc import Sequence
from functools import lru_cache
from queue import Empty

import numpy as np
from numpy.typing import NDArray

from spectraline_nodes.instrument.driver import Bench, Reading
from spectraline_schemas import topics
from spectraline_schemas.limits import MAX_BATCH
from spectraline_schemas.line.instruments import Mqtt
from spectraline_schemas.messages.context import Axis
from spectraline_schemas.messages.inputs import Inbox
from spectraline_schemas.spectra import Quantity


class InboxReader:
    def __init__(self, settings: Mqtt, bench: Bench) -> None:
        self._quantity, self._inbox = settings.quantity, bench.listen(topics.INBOX)

    def open(self) -> None:
        pass

    def read(self) -> Sequence[Reading]:
        try:
            arrivals = [self._inbox.get(timeout=0.2)]
        except Empty:
            return []
        arrivals += [self._inbox.get() for _ in range(min(self._inbox.qsize(), MAX_BATCH - 1))]
        return [self._reading(*arrival) for arrival in arrivals]

    def close(self) -> None:
        pass

    def _reading(self, message: Inbox, arrived_ns: int) -> Reading:
        axis, order = _axis(tuple(message.wavelengths_nm), message.quantity or self._quantity)
        with np.errstate(over="ignore"):
            values = np.array(message.values, np.float32)[order]
        return Reading(arrived_ns, values, axis, "ok", message.sample_id, message.item_number)


@lru_cache(8)
def _axis(positions: tuple[float, ...], quantity: Quantity | None) -> tuple[Axis, NDArray[np.intp]]:
    return Axis(positions=sorted(positions), quantity=quantity), np.argsort(positions)


create = InboxReader
