"""What operators attach to a lane's items: the lot, sample ids, and the draw for the lab."""

import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from spectraline_nodes.spool.frames import Kind
from spectraline_nodes.spool.log import SpoolFull
from spectraline_nodes.spool.recorder import Recorder
from spectraline_nodes.stored import Stored
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import Lane
from spectraline_schemas.messages.commands import DrawSamples, NameItems, StartLot
from spectraline_schemas.messages.records import Lot

MAX_WAITING_IDS = 100_000


class _Lot(Stored):
    record: Lot | None = None


class Labels:
    """Each action returns the sentence that reports it."""

    def __init__(self, lane: Lane, folder: Path, recorder: Recorder) -> None:
        self._lane, self._recorder, self._path = lane, recorder, folder / "lot.json"
        record = _Lot.load(self._path).record
        self.lot = record.lot if record else None
        if record:  # The archive may be a new one. It shows a repeated record once.
            with suppress(SpoolFull):
                recorder.append(Kind.LOT, record.encode())
        self.to_draw = 0
        self._ids: deque[str] = deque()

    def next_id(self, given: str | None, number: int) -> str:
        """The next typed or scanned id, else the instrument's, else the lane's running number."""
        return self._ids.popleft() if self._ids else given or f"{self._lane.name}-{number:06}"

    def start_lot(self, action: StartLot) -> str:
        record = None
        if action.lot:
            record = Lot(time_ns=time.time_ns(), lot=action.lot, attributes=action.attributes)
            self._recorder.append(Kind.LOT, record.encode())
        _Lot(record=record).saved(self._path)
        self.lot = action.lot
        return f"Lot {self.lot} has started." if self.lot else "The lot has ended."

    def draw(self, action: DrawSamples) -> str:
        outlet = self._lane.sorter.sample
        if outlet is None:
            raise InputError(
                f"Lane {self._lane.name} has no sample outlet. Add `sample = N` to its sorter "
                "in the line file, and restart the line."
            )
        self.to_draw = action.count
        if not action.count:
            return "No more items are drawn."
        return f"The next {action.count} items go to outlet {outlet}."

    def name(self, action: NameItems) -> str:
        if action.replace:
            self._ids.clear()
        if len(self._ids) + len(action.sample_ids) > MAX_WAITING_IDS:
            raise InputError(f"At most {MAX_WAITING_IDS:,} ids can wait; send the rest later.")
        self._ids.extend(action.sample_ids)
        return f"{len(self._ids)} sample ids wait for their items."
