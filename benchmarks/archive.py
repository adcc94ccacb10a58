"""The archive: writing, a group-by over a million items, and `regrade`, each beside its peer.

    python -m benchmarks.archive    # needs 2 GB of free disk

All spectra and items are simulated.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import count
from multiprocessing import Event, Process
from pathlib import Path

import duckdb
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.cross_decomposition import PLSRegression

import spectraline
from spectraline.regrading import Moves, regrade
from spectraline_data.archive import layout, open_archive
from spectraline_data.archive.store import SEAL_AFTER_S, Store
from spectraline_nodes.archiver.intake import Intake
from spectraline_nodes.spool.frames import Kind
from spectraline_schemas.messages.context import Axis
from spectraline_schemas.messages.items import Sorted
from spectraline_schemas.spectra import Spectra
from tests.support.archives import INSTRUMENT, SORTER, decided, item, raw, record, shipment

BATCH = 64
GROUP_BY = "SELECT grade, status, count(*), avg(value) FROM items GROUP BY ALL"
DUCKDB = "DuckDB on the sealed files"
RANDOM = np.random.default_rng(0)


def simulate(rows: int, bands: int) -> np.ndarray:
    shapes = np.sin(np.outer(np.arange(1, 7), np.linspace(0, 3, bands)))
    noise = RANDOM.normal(0, 0.002, (rows, bands))
    return (0.5 + RANDOM.normal(0, 0.05, (rows, 6)) @ shapes + noise).astype(np.float32)


def axis_of(bands: int) -> Axis:
    return Axis(positions=np.linspace(400, 1000, bands).tolist(), quantity="reflectance")


def spectra_records(n: int, bands: int):
    axis, values = axis_of(bands), simulate(1024, bands)
    yield record(Kind.AXIS, axis)
    for first in range(0, n, BATCH):
        yield raw(range(first, first + BATCH), values[first % 1024 :][:BATCH], axis)


def item_records(n: int, start: int = 0):
    for first in range(start, start + n, BATCH):
        numbers = zip(range(first, first + BATCH), RANDOM.random((BATCH, 3)).tolist(), strict=True)
        yield decided([item(n, t2=t2, q=q, latency_ms=ms) for n, (t2, q, ms) in numbers])


def archive(store: Store, spool: str, records, each=lambda: None) -> float:
    """The CPU seconds from shipments to sealed files."""
    intake, spent_s = Intake(spool, 0, store.write), 0.0
    for number, one in enumerate(records):
        shipped = shipment(spool, number, [one])
        began_s = time.process_time()
        intake.accept(shipped, "1")
        spent_s += time.process_time() - began_s
        each()
    began_s = time.process_time()
    intake.flush()
    store.close()
    return spent_s + time.process_time() - began_s


def writing(folder: Path):
    n, store = 1 << 16, Store(folder, "bench")
    spent_s = archive(store, INSTRUMENT, spectra_records(n, 2048))
    spent_s += archive(store, SORTER, item_records(n))
    size = sum(path.stat().st_size for path in folder.rglob("*.parquet"))

    # The peer validates the same decisions, and writes with pyarrow's defaults.
    few, values = 4096, simulate(4096, 2048)
    decisions = list(item_records(few))
    began_s = time.process_time()
    rows = [row for one in decisions for row in Sorted.decode(one.payload).items]
    pq.write_table(pa.Table.from_pylist(rows), folder / "items.peer")
    pq.write_table(pa.table({"intensities": list(values)}), folder / "spectra.peer")
    peer_s = time.process_time() - began_s
    peer_size = sum(path.stat().st_size for path in folder.glob("*.peer"))
    peer = "pyarrow's defaults"
    yield "CPU an item of 2,048 bands, µs", spent_s / n * 1e6, peer, peer_s / few * 1e6
    yield "Bytes an item at that speed", size / n, peer, peer_size / few

    calm, few = folder / "calm", 1024  # Too few to be written in a hurry, and so compressed.
    archive(Store(calm, "bench"), INSTRUMENT, spectra_records(few, 2048))
    archive(Store(calm, "bench"), SORTER, item_records(few))
    size = sum(path.stat().st_size for path in calm.rglob("*.parquet"))
    yield "Bytes an item at a line's usual speed", size / few, "", None


def keep_writing(folder: Path, ready, stop) -> None:
    """A second lane at 5,000 items/s, whose recent files are at their most numerous."""
    store = Store(folder, "bench")
    intake = Intake("3" * 16, 0, store.write)
    for number in count():
        if number > 90:
            ready.set()
            if stop.wait(0.2):
                return
        records = list(item_records(1024, (2000 + number) * 1024))
        intake.accept(shipment(intake.spool, intake.received, records), "2")
        intake.flush()
        store.tidy()


def median_ms(task, repeats: int = 15) -> float:
    times = []
    for _ in range(repeats):
        began_s = time.perf_counter()
        task()
        times.append(time.perf_counter() - began_s)
    return statistics.median(times) * 1e3


def grouping(folder: Path):
    memory_mb, process = [], psutil.Process()
    records = item_records(1_000_000)
    archive(
        Store(folder, "bench"),
        SORTER,
        records,
        lambda: memory_mb.append(process.memory_info().rss / 1e6),
    )
    quarter = len(memory_mb) // 4
    growth_mb = max(memory_mb[-quarter:]) - max(memory_mb[: 2 * quarter])
    yield "Growth of peak memory from half a million items to a million, MB", growth_mb, "", None

    peer_ms = median_ms(partial(plain_group_by, duckdb.connect(), folder))
    with open_archive(folder) as opened:
        yield (
            "Group-by, a million items, ms",
            median_ms(lambda: opened.rows(GROUP_BY)),
            DUCKDB,
            peer_ms,
        )
        ready, stop = Event(), Event()
        writer = Process(target=keep_writing, args=(folder, ready, stop), daemon=True)
        writer.start()
        ready.wait(60)
        live_ms = median_ms(lambda: opened.rows(GROUP_BY))
        stop.set()
        writer.join()
    yield "The same while it is written, with 90 recent files, ms", live_ms, "", None
    yield (
        "The whole `sql` command, ms",
        command_s("sql", GROUP_BY, "--archive", folder) * 1e3,
        "",
        None,
    )


def sizes(folder: Path):
    """Archives as a lane at 10 items/s leaves them: a sealed file each eight minutes."""
    rows = 10 * SEAL_AFTER_S
    archive(Store(folder / "seed", "bench"), SORTER, item_records(rows))
    [seed] = folder.glob("seed/sealed/items/*/*/*.parquet")
    plain, made = duckdb.connect(), 0
    layout.create(folder)
    for files in 1, 209, 2084:
        for n in range(made, files):
            day = layout.day_of(n * SEAL_AFTER_S * 10**9)
            part = layout.Part("sealed", "items", "bench", day, SORTER, n * rows, (n + 1) * rows)
            (folder / part.key).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(seed, folder / part.key)
        made = files
        with open_archive(folder) as opened:
            ours_ms = median_ms(partial(opened.rows, GROUP_BY), repeats=5)
        peer_ms = median_ms(partial(plain_group_by, plain, folder), repeats=5)
        yield f"Group-by, {files * rows:,} items at {rows:,} a file, ms", ours_ms, DUCKDB, peer_ms


def plain_group_by(connection: duckdb.DuckDBPyConnection, folder: Path) -> None:
    connection.sql(GROUP_BY.replace("items", f"'{folder}/sealed/items/**/*.parquet'")).fetchall()


def command_s(*arguments: object) -> float:
    began_s = time.perf_counter()
    command = [sys.executable, "-m", "spectraline", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began_s


def regrading(folder: Path):
    n, bands, store = 400_000, 512, Store(folder, "bench")
    archive(store, INSTRUMENT, spectra_records(n, bands))
    archive(store, SORTER, item_records(n))
    X = simulate(200, bands).astype(np.float64)
    y, ids = 130 * X[:, 100], [str(row) for row in range(200)]
    data = Spectra(np.array(axis_of(bands).positions), X, ids, "nm", "reflectance", {"haugh": y})
    model = spectraline.train(data, "haugh", recipe="pls").with_grades("AA>=72,A>=60,B")
    model.save(folder / "bench.model")

    pls, began_s = PLSRegression(6).fit(X, y), time.perf_counter()
    some = sorted(folder.glob("sealed/spectra/*/*/*.parquet"))[:4]
    rows = sum(len(pls.predict(np.stack(pq.read_table(f)["intensities"].to_numpy()))) for f in some)
    peer = (
        "pyarrow and scikit-learn, with no join and no gates",
        rows / (time.perf_counter() - began_s),
    )

    moves, began_s = Moves(), time.perf_counter()
    with open_archive(folder) as opened:
        for batch, _ in regrade(opened, model):
            moves.add(batch)
    yield "Regrade, 512 bands, spectra/s", n / (time.perf_counter() - began_s), *peer
    assert moves.counts.total() == n
    took_s = command_s("regrade", folder / "bench.model", "--archive", folder)
    yield f"The whole `regrade` command on {n:,}, spectra/s", n / took_s, "", None


def main() -> None:
    print("| Measure | Spectraline | Peer | Peer's |\n|---|---|---|---|")
    for part in (writing, grouping, sizes, regrading):
        with tempfile.TemporaryDirectory() as folder:
            for name, ours, peer, theirs in part(Path(folder)):
                figures = [
                    f"{x:,.{int(x < 100)}f}" if x is not None else "" for x in (ours, theirs)
                ]
                print(f"| {name} | {figures[0]} | {peer} | {figures[1]} |", flush=True)


if __name__ == "__main__":
    main()
