"""Overload, on a clock of the test's own."""

import numpy as np
import pytest

from spectraline_nodes.bus import backlog as module
from spectraline_nodes.bus.backlog import Backlog, Delivery
from spectraline_schemas.messages.batches import Batch

MS = 1_000_000


class Clock:
    now_ns = 10**12

    def monotonic_ns(self):
        return self.now_ns


def delivery(sequence, sent_ns, arrived_ns, stream="a" * 16):
    batch = Batch.of(
        {"x": np.full((1, 2), sequence)},
        stream=stream,
        sequences=[sequence],
        sample_ids=[""],
        model=None,
        deadline_ms=400,
        sent_ns=sent_ns - 10**15,  # The sender's clock is its own.
    )
    return Delivery(batch, {"lane": "1"}, arrived_ns)


@pytest.mark.parametrize("overload", [2, 10])
def test_an_overloaded_node_still_works_at_capacity_and_recovers(monkeypatch, overload):
    """It handles 100 items a second, and reads what the broker holds only between batches."""
    monkeypatch.setattr(module, "time", clock := Clock())
    start_ns, backlog, latencies_ms = clock.now_ns, Backlog(), {}
    rush = np.arange(0, 10_000, 10 / overload)
    sent_ns = [start_ns + int(ms * MS) for ms in (*rush, *range(11_000, 12_000, 20))]

    def handle(delivery):
        sequences = delivery.message.sequences
        assert delivery.message.arrays["x"][:, 0].tolist() == sequences
        clock.now_ns += 10 * MS * len(sequences)
        latencies_ms.update({n: (clock.now_ns - sent_ns[n]) / MS for n in sequences})

    read = 0
    while read < len(sent_ns) or backlog:
        if not backlog:
            clock.now_ns = max(clock.now_ns, sent_ns[read])
        while read < len(sent_ns) and sent_ns[read] <= clock.now_ns:
            backlog.push(handle, delivery(read, sent_ns[read], clock.now_ns), 100)
            read += 1
        assert len(backlog) < 500
        backlog.handle_next()
    assert sum(ms < 400 for n, ms in latencies_ms.items() if n < len(rush)) > 900
    assert all(latencies_ms[n] == 10 for n in range(len(rush), len(sent_ns)))
    assert backlog.dropped == len(sent_ns) - len(latencies_ms)


def test_memory_is_bounded_and_only_like_batches_are_joined(monkeypatch):
    monkeypatch.setattr(module, "time", clock := Clock())
    backlog, sizes = Backlog(), []

    def handle(delivery):
        sizes.append(len(delivery.message.sequences))

    for n in range(1000):
        backlog.push(handle, delivery(n, 0, clock.now_ns, "ab"[n >= 990] * 16), 1 << 18)
    assert len(backlog) <= 129
    while backlog:
        backlog.handle_next()
    assert (sizes[0], sizes[-1], len(sizes)) == (64, 10, 3)


def test_interleaved_lanes_are_joined_and_a_straggler_is_kept(monkeypatch):
    monkeypatch.setattr(module, "time", clock := Clock())
    backlog, batches = Backlog(), []

    def handle(delivery):
        batches.append(delivery.message.sequences)

    for n in range(6):
        backlog.push(handle, delivery(n, clock.now_ns, clock.now_ns, "ab"[n % 2] * 16), 100)
    for n, waited_ms in ((6, 250), (7, 350)):
        late = delivery(n, clock.now_ns - waited_ms * MS, clock.now_ns, str(n) * 16)
        backlog.push(handle, late, 100)
    while backlog:
        backlog.handle_next()
    assert (batches, backlog.dropped) == ([[0, 2, 4], [1, 3, 5], [6]], 1)
