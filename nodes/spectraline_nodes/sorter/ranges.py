"""A set of sequence numbers, kept as a few runs."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator


class Ranges:
    def __init__(self, edges: Iterable[int] = ()) -> None:
        self.edges = list(edges)
        """Ascending: the start of a run, its end, the start of the next, and so on."""

    def __contains__(self, number: int) -> bool:
        return bisect_right(self.edges, number) % 2 == 1

    def __iter__(self) -> Iterator[int]:
        for start, end in zip(self.edges[::2], self.edges[1::2], strict=True):
            yield from range(start, end)

    @property
    def floor(self) -> int:
        """Every number below this is in the set."""
        return self.edges[1] if self.edges and self.edges[0] == 0 else 0

    def add(self, number: int) -> None:
        edges = self.edges
        if len(edges) == 2 and edges[1] == number:
            edges[1] += 1
        else:
            left, right = bisect_left(edges, number), bisect_right(edges, number + 1)
            edges[left:right] = [number] * (left % 2 == 0) + [number + 1] * (right % 2 == 0)

    def gaps(self, below: int) -> Iterator[int]:
        """The numbers under `below` that are not in the set."""
        return iter(Ranges(min(edge, below) for edge in (0, *self.edges, below)))

    def discard_below(self, number: int) -> None:
        index = bisect_right(self.edges, number)
        self.edges[:index] = [number] * (index % 2)
