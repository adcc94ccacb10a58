"""The sorter's state machine, on a clock of the test's own."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectraline_nodes.sorter.decider import Decider
from spectraline_nodes.sorter.ranges import Ranges
from spectraline_schemas.line.sorters import Log
from spectraline_schemas.messages.clock import Pong
from spectraline_schemas.messages.items import Trigger

MS = 1_000_000
STREAM, MODEL = "a" * 16, "b" * 16
SETTINGS = Log(travel_ms=400, fail_safe=9, outlets={"A": 1, "B": 2}, borderline=5, sample=6)


def trigger(sequence, clock_ns, **more):
    item = {"sequence": sequence, "sample_id": f"s{sequence}", "clock_ns": clock_ns, "time_ns": 0}
    return Trigger(stream=STREAM, model=MODEL, items=[item | more])


def graded(sequence, grade="A", **more):
    item = {"stream": STREAM, "sequence": sequence, "sample_id": None, "model": MODEL}
    return [item | {"status": "ok", "grade": grade} | more]


def pong(clock_ns, count=0, **more):
    return Pong(nonce=STREAM, stream=STREAM, clock_ns=clock_ns, streams={STREAM: count}, **more)


def synced(round_trip_ns=0):
    decider = Decider(SETTINGS, {}, started_ns=-1000 * MS)
    decider.pong(pong(0), -round_trip_ns, 0)
    return decider


events = st.tuples(
    st.sampled_from(["trigger", "trigger", "graded", "graded", "pong", "wait", "restart"]),
    st.integers(0, 7),
    st.integers(0, 60),
)


@given(st.lists(events, max_size=60), st.integers(-(10**17), 10**17))
def test_each_item_has_one_record_and_at_most_one_timely_action(script, offset_ns):
    """Messages are lost, repeated, delayed and reordered, and the clocks are years apart."""
    now, passed, decisions, committed = 0, {}, [], Ranges()
    decider, started = Decider(SETTINGS, {}, now), now

    def collect():
        decider.expire(now)
        decider.sweep(now, 0, most=100)
        for record, action in decider.take():
            committed.add(record["sequence"])
            decisions.append((record, action, now, started))

    for event, sequence, wait_ms in [*script, *[("pong", 0, 600)] * 4]:
        now += wait_ms * MS
        if event == "trigger":
            for earlier in range(sequence + 1):
                passed.setdefault(earlier, now)
            decider.trigger(trigger(sequence, passed[sequence] + offset_ns), now)
        elif event == "graded" and sequence in passed:
            decider.graded(graded(sequence, "AB"[sequence % 2]), now)
        elif event == "pong":
            decider.pong(pong(now - MS + offset_ns, len(passed)), now - 2 * MS, now)
        elif event == "restart":
            decider, started = Decider(SETTINGS, {STREAM: committed}, now), now
        collect()

    assert Counter(record["sequence"] for record, *_ in decisions) == Counter(passed.keys())
    for record, action, decided, started in decisions:
        passed_ns = passed[record["sequence"]]
        if record["status"] == "ok":
            assert action.outlet == record["outlet"] == 1 + record["sequence"] % 2
            assert decided < passed_ns + 380 * MS
        else:
            assert record["outlet"] == 9
        if action:
            assert action.outlet == record["outlet"]
            assert started <= passed_ns <= decided < passed_ns + 400 * MS
            assert abs(action.due_ns - passed_ns - 400 * MS) <= 2 * MS


@pytest.mark.parametrize(
    ("marks", "verdict", "expected"),
    [
        ({}, {}, ("ok", "grade", 1)),
        ({}, {"status": "outlier"}, ("outlier", "fail_safe", 9)),
        ({}, {"grade": "C"}, ("no_outlet", "fail_safe", 9)),
        ({}, {"borderline": True}, ("ok", "borderline", 5)),
        ({}, {"borderline": True, "status": "outlier"}, ("outlier", "fail_safe", 9)),
        ({}, {"model": "c" * 16}, ("late", "fail_safe", 9)),
        ({"status": "saturated"}, {}, ("saturated", "fail_safe", 9)),
        ({"sampled": True}, {}, ("ok", "sample", 6)),
        ({"sampled": True, "status": "no_model"}, {}, ("no_model", "sample", 6)),
    ],
)
def test_routes(marks, verdict, expected):
    decider = synced()
    decider.trigger(trigger(0, MS, **marks), 2 * MS)
    decider.graded(graded(0, **verdict), 3 * MS)
    decider.expire(382 * MS)
    [(record, action)] = decider.take()
    assert (record["status"], record["route"], record["outlet"]) == expected
    assert action.outlet == record["outlet"]


def test_a_loose_clock_fails_safe():
    decider = synced(round_trip_ns=100 * MS)
    decider.trigger(trigger(0, MS), 2 * MS)
    decider.graded(graded(0), 3 * MS)
    [(record, action)] = decider.take()
    assert (record["status"], action.outlet) == ("unsynced", 9)


def test_a_stream_that_the_instrument_does_not_vouch_for_is_ignored():
    decider = synced()
    decider.trigger(trigger(0, MS).model_copy(update={"stream": "d" * 16}), MS)
    decider.pong(pong(3 * MS), 2 * MS, 4 * MS)
    decider.expire(1000 * MS)
    assert decider.take() == []


def test_a_replacement_sorter_starts_where_the_old_one_stopped():
    decider = Decider(SETTINGS, {}, 0)
    decider.pong(pong(0, count=12, recorded={STREAM: 10}), 0, 0)
    decider.sweep(1000 * MS, 0, most=100)
    assert [record["sequence"] for record, _ in decider.take()] == [10, 11]


@given(st.lists(st.integers(0, 40)), st.integers(0, 45))
def test_ranges_behave_as_a_set(numbers, limit):
    ranges = Ranges()
    for number in numbers:
        ranges.add(number)
    assert list(ranges) == sorted(set(numbers))
    assert len(ranges.edges) == len(set(ranges.edges))
    assert list(ranges.gaps(limit)) == [n for n in range(limit) if n not in numbers]
    assert ranges.floor == next(n for n in range(42) if n not in numbers)
    ranges.discard_below(limit)
    assert [n for n in range(45) if n in ranges] == sorted({n for n in numbers if n >= limit})
