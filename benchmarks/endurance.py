"""A million items, an hour without the archiver, and twice the items that the line can grade.

python -m benchmarks.endurance [million] [outage] [overload]
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

import spectraline
from benchmarks.line import prepare
from spectraline_nodes.operator import connect
from spectraline_nodes.roll import Roll
from spectraline_schemas.line import read_line
from tests.support import commands, eggs, faults, lines

QUIET = {"stderr": subprocess.DEVNULL}


def write_line(folder, name, broker, rate, items=10**9):
    """The spectra and model of the line's benchmark, with 400 ms from sensor to gate."""
    instrument = {"kind": "replay", "file": "eggs.parquet", "rate": rate, "items": items}
    sorter = {"travel_ms": 400, "outlets": eggs.OUTLETS}
    keys = {"line": name, "archive": name, "model": "eggs.model", "broker": broker}
    return lines.write_line(folder, instrument, sorter, **keys)


def status(roll, node):
    return next(status for status in roll.statuses() if status.node == node)


def megabytes(roll):
    return {s.node: psutil.Process(s.pid).memory_info().rss / 1e6 for s in roll.statuses()}


def million(folder, broker):
    line_file = write_line(folder, "million", broker, rate=0)
    with connect(read_line(line_file)) as bus, lines.running(line_file, **QUIET):
        roll, marks = Roll(bus), {}
        for mark in (200_000, 600_000, 1_000_000):
            bus.run_until(lambda mark=mark: status(roll, "sorter").items >= mark)
            marks[mark] = megabytes(roll)
        archive, times_ms = spectraline.open_archive(folder / "million"), []
        for _ in range(9):
            start = time.perf_counter()
            archive.rows("select grade, outlet, count(*) from items group by all")
            times_ms.append(1e3 * (time.perf_counter() - start))
    print(f"| MB after | {' | '.join(faults.NODES)} |\n|{'---|' * (len(faults.NODES) + 1)}")
    for mark, sizes in marks.items():
        print(f"| {mark:,} items | {' | '.join(f'{sizes[node]:.0f}' for node in faults.NODES)} |")
    print(
        f"\nA group-by while the line runs flat out: {sorted(times_ms)[4]:.0f} ms (median of 9).\n"
    )


def outage(folder, broker):
    """An hour's items at 50 a second are spooled quickly, then drain beside 50 a second more."""
    hour = 50 * 3600
    with ExitStack() as stack:
        line_file = write_line(folder, "outage", broker, rate=0, items=hour)
        bus = stack.enter_context(connect(read_line(line_file)))
        roll = Roll(bus)
        for node in ("middle", "sorter"):
            stack.enter_context(lines.node(node, line_file, **QUIET))
        with lines.node("instrument", line_file, **QUIET):
            bus.run_until(lambda: status(roll, "sorter").items >= hour)
        line_file = write_line(folder, "outage", broker, rate=50)
        stack.enter_context(lines.node("instrument", line_file, **QUIET))
        bus.run_until(lambda: status(roll, "sorter").items >= hour + 100)
        start, started_utc = time.monotonic(), time.time()
        with lines.node("archiver", line_file, **QUIET):
            bus.run_until(
                lambda: max(status(roll, n).backlog for n in ("instrument", "sorter")) < 200
            )
            seconds = time.monotonic() - start
            stack.close()
    [live] = spectraline.open_archive(folder / "outage").rows(
        "select count(*) as items, count(*) filter (status = 'late') as late, "
        "quantile_cont(latency_ms, 0.99) as p99 from items where epoch(time) > ?",
        [started_utc],
    )
    print(
        f"{hour:,} spooled items drained in {seconds:.0f} s. Of the {live['items']:,} that came "
        f"meanwhile, {live['late']} were late; p99 was {live['p99']:.0f} ms.\n"
    )


def overload(folder, broker):
    """Ten seconds at twice the rate of a replay that waits for the line."""
    replay = ("replay", folder / "eggs.parquet", "--model", folder / "eggs.model", "--json")
    result = commands.spectraline(*replay, "--broker", broker, "--items", 100_000)
    capacity = json.loads(result.stdout)["items_per_s"]
    items = int(20 * capacity)
    line_file = write_line(folder, "overload", broker, 2 * capacity, items)
    with connect(read_line(line_file)) as bus, lines.running(line_file, **QUIET):
        roll, peaks = Roll(bus), []
        bus.run_until(lambda: status(roll, "sorter").items)
        bus.every(0.5, lambda: peaks.append(max(megabytes(roll).values())))
        bus.run_until(lambda: status(roll, "sorter").items >= items)
    [row] = spectraline.open_archive(folder / "overload").rows(
        "select count(*) as items, count(*) filter (status in ('ok', 'outlier')) as graded, "
        "epoch(max(time) - min(time)) as seconds from items"
    )
    print(
        f"Capacity {capacity:,.0f} items/s; asked for twice that, the instrument gave "
        f"{row['items'] / row['seconds']:,.0f}, and {row['graded'] / row['seconds']:,.0f} were "
        f"graded in time. {row['items']:,} of {items:,} are archived. "
        f"The largest node peaked at {max(peaks):.0f} MB.\n"
    )


def main():
    trials = {trial.__name__: trial for trial in (million, outage, overload)}
    for name in sys.argv[1:] or trials:
        with tempfile.TemporaryDirectory() as scratch, lines.mosquitto(Path(scratch)) as broker:
            prepare(Path(scratch))
            trials[name](Path(scratch), broker)


if __name__ == "__main__":
    main()
