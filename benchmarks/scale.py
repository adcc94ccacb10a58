"""What a lane costs: simulated spectra of 2,048 bands, with TLS, spools and archive, on Linux.

python -m benchmarks.scale [--seconds S] [LANESxRATE[+middle] ...]
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import psutil

import spectraline
from benchmarks.line import prepare
from spectraline_nodes.operator import connect
from spectraline_nodes.roll import Roll
from spectraline_schemas.line import read_line
from tests.support import eggs, lines, secured
from tests.support.commands import program

CASES = ("1x10", "1x100", "10x10", "10x100", "10x100+middle")
NODES = ("instrument", "sorter", "middle nodes", "archiver", "broker")
TRAVEL_MS = 400
SETTLING_S = 2


@dataclass
class Run:
    case: str
    lanes: int
    rate: int
    usage: dict[tuple[str, str], float]
    """By node and resource, summed over that node's processes."""
    outcome: dict[str, float]
    disk: dict[str, float]
    """Sealed bytes an item, by table."""


def write_library(folder):
    """The eggs as an ENVI library, so that an instrument loads no more than a real one does."""
    spectra = spectraline.read(folder / "eggs.parquet")
    spectra.values.astype("<f4").tofile(folder / "eggs.sli")
    (folder / "eggs.hdr").write_text(
        f"ENVI\nfile type = ENVI Spectral Library\nsamples = {len(spectra.axis)}\n"
        f"lines = {len(spectra)}\nbands = 1\ndata type = 4\ninterleave = bsq\nbyte order = 0\n"
        f"wavelength units = nm\nwavelength = {{{', '.join(map(str, spectra.axis))}}}\n"
    )


def nodes_of(run, broker):
    def kind(process):
        words = process.cmdline()
        name = words[words.index("node") + 1]
        return name if name in NODES else "middle nodes"

    children = psutil.Process(run.pid).children()
    return {child: kind(child) for child in children} | {psutil.Process(broker.pid): "broker"}


def meters(nodes, port):
    """CPU seconds so far, and the bytes of TLS that each node has sent and received."""
    ours = f"sport = :{port} or dport = :{port}"
    sockets = subprocess.check_output([program("ss"), "-HOtinp", ours], text=True).splitlines()
    readings = Counter()
    for process, node in nodes.items():
        readings[node, "cpu"] += sum(process.cpu_times()[:2])
        own = "".join(row for row in sockets if f"pid={process.pid}," in row)
        for way, count in re.findall(r"bytes_(sent|received):(\d+)", own):
            readings[node, way] += int(count)
    return readings


def usage(nodes, port, seconds):
    start_s, before = time.monotonic(), meters(nodes, port)
    time.sleep(seconds)
    took_s, after = time.monotonic() - start_s, meters(nodes, port)
    rates = Counter({key: (after[key] - before[key]) / took_s for key in after})
    for process, node in nodes.items():
        rates[node, "memory"] += process.memory_info().rss
    return rates


def measure(case, source, seconds):
    lanes, rate = map(int, re.findall(r"\d+", case))
    folder = Path(tempfile.mkdtemp(dir=source))
    instrument = {"kind": "replay", "file": source / "eggs.hdr", "rate": rate, "items": 10**9}
    sorter = {"kind": "log", "travel_ms": TRAVEL_MS, "outlets": eggs.OUTLETS, "file": "/dev/null"}
    line_file = lines.write_line(
        folder,
        lanes=[{"name": str(n), "instrument": instrument, "sorter": sorter} for n in range(lanes)],
        model=source / "eggs.model",
        broker=(address := secured.address()),
        combine_middle=case.endswith("middle"),
    )
    with (
        secured.broker(line_file) as broker,
        lines.running(line_file, stderr=subprocess.DEVNULL) as run,
    ):
        with connect(read_line(line_file)) as bus:
            roll = Roll(bus)
            assert bus.run_until(lambda: all(status.items for status in roll.statuses()), 120)
        time.sleep(SETTLING_S)
        started_utc = time.time()
        rates = usage(nodes_of(run, broker), address.rpartition(":")[2], seconds)
        with connect(read_line(line_file)) as bus:
            roll = Roll(bus)
            bus.run_until(lambda: False, 1)
            unstored = sum(s.backlog for s in roll.statuses() if s.node == "instrument")
    with spectraline.open_archive(folder / "archive") as archive:
        [outcome] = archive.rows(
            """select count(*) as items, (select count(*) from spectra) as spectra,
            count(*) filter (failed and not steady) as at_start,
            count(*) filter (failed and steady) as ungraded,
            median(ms) as p50, quantile_cont(ms, 0.99) as p99, max(ms) as longest
            from (select status not in ('ok', 'outlier') as failed, epoch(time) > ? as steady,
                  if(steady, latency_ms, null) as ms from items)""",
            [started_utc],
        )
    disk = {
        table: sum(p.stat().st_size for p in folder.glob(f"archive/sealed/{table}/**/*.parquet"))
        / outcome["items"]
        for table in ("spectra", "items")
    }
    return Run(case, lanes, rate, rates, outcome | {"unstored": unstored}, disk)


def table(headings, rows):
    for cells in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(cells)} |")
    print()


def report(runs):
    def by_node(title, cell):
        table([title, *NODES], [[run.case, *(cell(run, node) for node in NODES)] for run in runs])

    def traffic(run, node):
        items = run.lanes * run.rate
        return " / ".join(f"{run.usage[node, w] / items / 1e3:.1f}" for w in ("sent", "received"))

    counts = ("Items", "Spectra stored", "Late while starting", "Late after", "Records in spools")
    times = ("p50 ms", "p99 ms", "Most ms")
    table(
        ["Lanes x items/s", *counts, *times, "Cores", "Bytes a spectrum", "Bytes a decision"],
        [
            [
                run.case,
                *(
                    f"{run.outcome[key]:,}"
                    for key in ("items", "spectra", "at_start", "ungraded", "unstored")
                ),
                *(f"{run.outcome[key]:.1f}" for key in ("p50", "p99", "longest")),
                f"{sum(run.usage[node, 'cpu'] for node in NODES):.2f}",
                *(f"{size:,.0f}" for size in run.disk.values()),
            ]
            for run in runs
        ],
    )
    by_node("% of a core, all lanes", lambda run, node: f"{100 * run.usage[node, 'cpu']:.1f}")
    by_node("kB an item, sent / received", traffic)
    by_node("Resident MB, all lanes", lambda run, node: f"{run.usage[node, 'memory'] / 1e6:,.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        prepare(Path(scratch))
        write_library(Path(scratch))
        report([measure(case, Path(scratch), options.seconds) for case in options.cases])


if __name__ == "__main__":
    main()
