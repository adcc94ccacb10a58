"""Takes spectra from the lane's `inbox` topic."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from spectraline_nodes.instrument.arrivals import take
from spectraline_nodes.instrument.driver import Bench, Reading
from spectraline_schemas import topics
from spectraline_schemas.limits import MAX_BATCH
from spectraline_schemas.line.instruments import Mqtt
from spectraline_schemas.messages.context import Axis
from spectraline_schemas.messages.inputs import Inbox
from spectraline_schemas.messages.items import Status
from spectraline_schemas.spectra import Quantity


class InboxReader:
    def __init__(self, settings: Mqtt, bench: Bench) -> None:
        self._quantity, self._inbox = settings.quantity, bench.listen(topics.INBOX)

    def open(self) -> None:
        pass

    def read(self) -> Sequence[Reading]:
        return [self._reading(*arrival) for arrival in take(self._inbox, 0.2, MAX_BATCH)]

    def close(self) -> None:
        pass

    def _reading(self, message: Inbox, arrived_ns: int, timely: bool) -> Reading:
        axis, order = _axis(tuple(message.wavelengths_nm), message.quantity or self._quantity)
        with np.errstate(over="ignore"):
            values = np.array(message.values, np.float32)[order]
        status: Status = "ok" if timely else "unsynced"
        return Reading(arrived_ns, values, axis, status, message.sample_id, message.item_number)


@lru_cache(8)
def _axis(positions: tuple[float, ...], quantity: Quantity | None) -> tuple[Axis, NDArray[np.intp]]:
    return Axis(positions=sorted(positions), quantity=quantity), np.argsort(positions)


create = InboxReader
