"""The console in Chromium beside a fast line, and the drift charts. All eggs are simulated.

python -m benchmarks.console [load] [failures] [drift]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import spectraline
from spectraline_data.formats.writing import write
from spectraline_data.simulate.eggs import EggBench
from tests.support import eggs, lines
from tests.support.browser import chromium
from tests.support.consoles import console_page, frozen, node_process, visit
from tests.support.drifts import belt, egg_model, first_alarms

RATE = 5000
PERIODS, PERIOD_S = 4, 15
NOTE_CHANGES = """() => {
    window.changes = [performance.now()];
    new MutationObserver(() => changes.push(performance.now()))
        .observe(document.querySelector(".part-figures"), {childList: true, subtree: true});
}"""
LONGEST_PAUSE = """() => {
    const times = [...changes, performance.now()];
    changes = changes.slice(-1);
    return Math.max(...times.slice(1).map((time, n) => time - times[n]));
}"""
PAGES = {"/": "canvas", "/actions": ".part-model b", "/drift": "canvas", "/query": "#answer"}


def table(*rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    print(lines[0], f"|{'---|' * len(rows[0])}", *lines[1:], "", sep="\n", flush=True)


@contextmanager
def watched_line(model, rate):
    """A running line, and its Line page."""
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder, port = Path(scratch), lines.free_port()
        model.save(folder / "eggs.model")
        # Replayed, since simulating so many eggs would take a good part of a core.
        write(folder / "eggs.parquet", EggBench(seed=1).calibration(2000))
        line_file = lines.write_line(
            folder,
            {"kind": "replay", "file": "eggs.parquet", "rate": rate, "items": 10**9},
            {"travel_ms": 400, "outlets": eggs.OUTLETS},
            model="eggs.model",
            console={"port": port},
            monitor={"port": lines.free_port()},
        )
        with (
            lines.running(line_file, stderr=subprocess.DEVNULL) as run,
            console_page(browser, port) as page,
        ):
            visit(page, "/")
            page.wait_for_selector("#grades")
            yield run, page, folder / "archive"


def shown_items(page):
    return int(page.inner_text("#today").replace(",", ""))


def seconds_until(page, selector, start_s):
    page.wait_for_function("s => document.querySelector(s)", arg=selector, polling=20)
    return time.monotonic() - start_s


def load(model):
    with watched_line(model, RATE) as (run, page, archive):
        console, rows = node_process(run, "console"), []
        page.wait_for_timeout(5000)
        page.evaluate(NOTE_CHANGES)
        for _ in range(PERIODS):
            before, start_s = shown_items(page), time.monotonic()
            console.cpu_percent()
            page.wait_for_timeout(1000 * PERIOD_S)
            items, seconds = shown_items(page), time.monotonic() - start_s
            figures = (
                items,
                (items - before) / seconds,
                page.evaluate(LONGEST_PAUSE),
                console.memory_info().rss / 1e6,
                console.cpu_percent(),
            )
            rows.append([f"{figure:,.0f}" for figure in figures])
        table(["Items shown", "Items/s", "Longest pause, ms", "Console, MB", "CPU, %"], *rows)

        rows = []
        for path, selector in (PAGES | {"/item?id=simulated-lab-100": ".why"}).items():
            start_s = time.monotonic()
            visit(page, path)
            rows.append([f"`{path}`", f"{seconds_until(page, selector, start_s):.1f}"])
        table([f"Page at {RATE:,} items/s", "Filled after, s"], *rows)

        visit(page, "/")
        with frozen(node_process(run, "instrument")), spectraline.open_archive(archive) as opened:
            for _ in range(20):  # The archive trails the line.
                page.wait_for_timeout(3000)
                [row] = opened.rows("SELECT count() n, countif(status = 'late') late FROM items")
                if (shown := shown_items(page)) == row["n"]:
                    break
        print(f"The page shows {shown:,} items, the archive {row['n']:,}; {row['late']:,} late.\n")


def failures(model):
    """Each fault strikes another node, since a restart stays on the page for a while."""
    with watched_line(model, 20) as (run, page, _):
        killed, hung = [], []
        for name in ("preprocess", "selector", "classifier", "sorter", "archiver"):
            shows = f"() => document.querySelector('#alarms')?.innerText.match(/{name}/i)"
            process = node_process(run, name)
            page.wait_for_function(f"() => !({shows})()")
            with frozen(process):
                start_s = time.monotonic()
                page.wait_for_function(shows, polling=20)
                hung.append(time.monotonic() - start_s)
            page.wait_for_function(f"() => !({shows})()")
            start_s = time.monotonic()
            process.kill()
            page.wait_for_function(shows, polling=20)
            killed.append(time.monotonic() - start_s)
    table(
        ["A node is", "Shown after, median s", "Longest of 5"],
        *(
            [fault, f"{statistics.median(times):.1f}", f"{max(times):.1f}"]
            for fault, times in {"killed": killed, "frozen": hung}.items()
        ),
    )


def drift(model):
    seeds, rows = range(10, 15), []
    for name, lamp in {
        "Steady": np.ones(100_000),
        "Dims by 5 % at once": np.repeat([1, 0.95], 1000),
        "Dims by 10 % at once": np.repeat([1, 0.9], 1000),
        "Dims by 20 % at once": np.repeat([1, 0.8], 1000),
        "Dims by 1 % every 1,000 items": np.interp(np.arange(31_000), [1000, 31_000], [1, 0.7]),
    }.items():
        runs = [first_alarms(model, belt(EggBench(seed), lamp)) for seed in seeds]
        delays = [min(alarms.values()) - 1000 for alarms in runs if alarms]
        after = f"{min(delays):,} to {max(delays):,}" if delays else "–"
        rows.append([name, f"{len(lamp):,}", f"{len(delays)} of {len(runs)}", after])
    table(["Lamp", "Items a run", "Runs with an alarm", "Items from change to alarm"], *rows)


def main():
    trials, model = {trial.__name__: trial for trial in (load, failures, drift)}, egg_model()
    for name in sys.argv[1:] or trials:
        trials[name](model)


if __name__ == "__main__":
    main()
