"""The line beside the plain build: simulated spectra of 2,048 bands, through one Mosquitto.

python -m benchmarks.line [--repeats N]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

import spectraline
from benchmarks import plain_line
from spectraline_data.formats.writing import write
from spectraline_data.simulate.eggs import EggBench
from spectraline_nodes.operator import connect
from spectraline_nodes.roll import Roll
from spectraline_schemas.line import read_line
from spectraline_schemas.spectra import Spectra
from tests.support import commands, lines

BANDS = 2048
RECIPE = """
pretreatments = ["snv"]
selectors = [{ method = "ipls", n_intervals = 10 }]
learner = { method = "pls", n_components = 8 }
"""


def prepare(folder):
    """The same spectra, bands and kind of model for both builds."""
    eggs = EggBench(seed=0).calibration(600)
    axis = np.linspace(eggs.axis[0], eggs.axis[-1], BANDS)
    values = np.array([np.interp(axis, eggs.axis, row) for row in eggs.values])
    values += np.random.default_rng(0).normal(0, 1e-3, values.shape)
    spectra = Spectra(axis, values, eggs.ids, columns=eggs.columns)
    write(folder / "eggs.parquet", spectra)
    (folder / "recipe.toml").write_text(RECIPE)
    model = spectraline.train(spectra, "haugh", recipe=folder / "recipe.toml", grades="haugh")
    model.save(folder / "eggs.model")
    plain_line.prepare(folder, values, eggs.columns["haugh"], np.searchsorted(axis, model.bands))


def plain(folder, broker, items, rate, *flags):
    def command(name, *numbers):
        port = broker.rpartition(":")[2]
        return [sys.executable, plain_line.__file__, name, folder, port, *numbers, *flags]

    options = {"stdout": subprocess.PIPE, "env": os.environ | {"OPENBLAS_NUM_THREADS": "1"}}
    with ExitStack() as stack:
        for name in plain_line.STAGES:
            stack.enter_context(lines.process(*command(name), **options)).stdout.readline()
        with lines.process(*command("ends", items, rate), **options) as ends:
            return json.loads(ends.stdout.readlines()[-1])


def ours(folder, broker, items, rate):
    with tempfile.TemporaryDirectory(dir=folder) as archive:
        result = commands.spectraline(
            *("replay", folder / "eggs.parquet", "--model", folder / "eggs.model"),
            *("--archive", archive, "--broker", broker, "--items", items, "--rate", rate, "--json"),
        )
        figures = json.loads(result.stdout)
        [stored] = spectraline.open_archive(archive).rows(
            "select count(*) as items, epoch(min(time)) as start from spectra"
        )
        assert stored["items"] == items
        end = max(path.stat().st_mtime for path in Path(archive).rglob("*.parquet"))
        return figures | {"stored_per_s": items / (end - stored["start"])}


def middle_nodes(folder, broker):
    """Each one's seconds from its start to having the model, and its memory at 100 items/s."""
    instrument = {"kind": "replay", "file": "eggs.parquet", "rate": 100, "items": 100_000}
    line_file = lines.write_line(folder, instrument, model="eggs.model", broker=broker)
    with ExitStack() as stack:
        bus = stack.enter_context(connect(read_line(line_file)))
        roll, seconds, children = Roll(bus), {}, {}
        for name in ("sorter", "instrument"):
            stack.enter_context(lines.node(name, line_file, stderr=subprocess.DEVNULL))
        bus.run_until(lambda: False, 3)
        for name in plain_line.STAGES:
            start = time.monotonic()
            child = children[name] = stack.enter_context(lines.node(name, line_file))
            assert bus.run_until(
                lambda pid=child.pid: any(s.pid == pid and s.models for s in roll.statuses()), 30
            )
            seconds[name] = time.monotonic() - start
        bus.run_until(lambda: False, 3)
        return {
            name: (seconds[name], psutil.Process(child.pid).memory_info().rss / 1e6)
            for name, child in children.items()
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch, lines.mosquitto(Path(scratch)) as broker:
        folder = Path(scratch)
        prepare(folder)
        cases = [(plain, 4000, 0), (ours, 200_000, 0), (plain, 1000, 100), (ours, 1000, 100)]
        cases += [(plain, 1000, 100, "--bare")]
        runs = [[build(folder, broker, *case) for build, *case in cases] for _ in range(repeats)]
        nodes = middle_nodes(folder, broker)

    def row(title, ours_case, key, plain_key=None):
        theirs = [run[ours_case - 1][plain_key or key] for run in runs]
        mine = [run[ours_case][key] for run in runs]
        digits = 2 if key.endswith("ms") else 0
        cells = [
            f"{statistics.median(v):,.{digits}f} ({min(v):,.{digits}f} to {max(v):,.{digits}f})"
            for v in (theirs, mine)
        ]
        ratio = statistics.median(mine) / statistics.median(theirs)
        print(f"| {title} | {' | '.join(cells)} | {ratio:.2f} |")

    print(f"| Median of {repeats} (range) | Plain build | Spectraline | Ratio |\n|---|---|---|---|")
    row("Items/s", 1, "items_per_s")
    row("Items/s, until the last is sealed", 1, "stored_per_s", "items_per_s")
    row("p50 at 100 items/s, ms", 3, "p50_ms")
    row("p99 at 100 items/s, ms", 3, "p99_ms")
    p50, p99 = (statistics.median(run[4][key] for run in runs) for key in ("p50_ms", "p99_ms"))
    print(f"\nBare relays at 100 items/s: p50 {p50:.2f} ms, p99 {p99:.2f} ms.")
    print("\n| Node | Ready, s | Memory, MB |\n|---|---|---|")
    for name, (seconds, megabytes) in nodes.items():
        print(f"| {name} | {seconds:.2f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
