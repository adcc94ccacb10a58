"""The sorter's memory across crashes: what it has decided, and what it has yet to report."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from pydantic import BaseModel

from spectraline_nodes.sorter.ranges import Ranges
from spectraline_nodes.spool.frames import Kind, Record
from spectraline_schemas.messages.clock import Pong
from spectraline_schemas.messages.items import Sorted, SortedItem

REMEMBERED_STREAMS = 256


class _Note(BaseModel):
    """Both a checkpoint and the commitment to some decisions."""

    committed: dict[str, list[int]] = {}
    finished: dict[str, int] = {}
    acting: list[SortedItem]


class Journal:
    """Change it only after the record that says so is in the spool."""

    def __init__(self) -> None:
        self.committed: dict[str, Ranges] = defaultdict(Ranges)
        self.acting: dict[tuple[str, int], SortedItem] = {}
        """Committed, and not yet reported."""
        self._finished: dict[str, int] = {}
        """The floors of past streams, which an instrument restored from a copy lists again."""

    def restore(self, records: Iterable[Record]) -> None:
        for record in records:
            if record.kind == Kind.PRIVATE:
                note = _Note.model_validate_json(record.payload)
                self.committed |= {name: Ranges(edges) for name, edges in note.committed.items()}
                self._finished |= note.finished
                self.commit(note.acting)
            elif record.kind == Kind.SORTED:
                self.report(Sorted.decode(record.payload).items)

    def checkpoint(self) -> bytes:
        committed = {name: ranges.edges for name, ranges in self.committed.items()}
        return _encode(committed, self._finished, list(self.acting.values()))

    @staticmethod
    def commitment(items: list[SortedItem]) -> bytes:
        return _encode({}, {}, items)

    def commit(self, items: Sequence[SortedItem]) -> None:
        for item in items:
            self.committed[item["stream"]].add(item["sequence"])
            self.acting[item["stream"], item["sequence"]] = item

    def report(self, items: Sequence[SortedItem]) -> None:
        for item in items:
            if not self.acting.pop((item["stream"], item["sequence"]), None):
                self.committed[item["stream"]].add(item["sequence"])

    def floors(self, pong: Pong) -> dict[str, int]:
        """For each of its streams, how far this sorter or another had got."""
        return {
            name: max(pong.recorded.get(name, 0), self._finished.get(name, 0))
            for name in pong.streams
        }

    def follow(self, streams: Collection[str], floors: dict[str, int]) -> None:
        """Keep just these streams. A new one starts where another sorter had got to."""
        for name in self.committed.keys() - streams:
            self._finished[name] = self.committed.pop(name).floor
            if len(self._finished) > REMEMBERED_STREAMS:
                del self._finished[next(iter(self._finished))]
        for name in streams:
            if name not in self.committed:
                self.committed[name] = Ranges([0, floors[name]] if floors.get(name) else [])


def _encode(
    committed: dict[str, list[int]], finished: dict[str, int], acting: list[SortedItem]
) -> bytes:
    return _Note.__pydantic_serializer__.to_json(
        _Note.model_construct(committed=committed, finished=finished, acting=acting)
    )
