"""A node's one thread: timers, calls from other threads, and waiting on a socket."""

import heapq
import itertools
import select
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

type Task = Callable[[], object]


class Loop:
    def __init__(self) -> None:
        self._timers: list[tuple[float, int, Task]] = []
        self._order = itertools.count()
        self._calls: deque[Task] = deque()
        self._bell, self._rope = socket.socketpair()
        self._bell.setblocking(False)
        self._rope.setblocking(False)

    def call(self, task: Task) -> None:
        """Run a task soon, on the loop's thread. Safe from any thread or signal handler."""
        self._calls.append(task)
        with suppress(OSError):  # The bell is already ringing, or the loop has closed.
            self._rope.send(b"!")

    def later(self, delay_s: float, task: Task) -> None:
        heapq.heappush(self._timers, (time.monotonic() + delay_s, next(self._order), task))

    def every(self, interval_s: float, task: Task) -> None:
        def repeat() -> None:
            self.later(interval_s, repeat)
            task()

        self.later(interval_s, repeat)

    def due(self) -> Iterator[Task]:
        for _ in range(len(self._calls)):
            yield self._calls.popleft()
        now = time.monotonic()
        while self._timers and self._timers[0][0] <= now:
            yield heapq.heappop(self._timers)[2]

    def wait(self, readers: Sequence[Any], writers: Sequence[Any], longest_s: float) -> bool:
        """Sleep until there is work, and say whether one of `readers` has some."""
        if self._timers:
            longest_s = max(0, min(longest_s, self._timers[0][0] - time.monotonic()))
        readable = select.select([self._bell, *readers], writers, [], longest_s)[0]
        if self._bell in readable:
            self._bell.recv(4096)
            return len(readable) > 1
        return bool(readable)

    def close(self) -> None:
        self._bell.close()
        self._rope.close()
