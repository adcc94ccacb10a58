"""`train` and `predict` as users run them, on simulated CSV files from small to large.

    python -m benchmarks.calibration [ROWSxBANDS[xCLASSES] ...] [--recipe NAME]

For example, 20000x2000. Times are of whole commands, from start to exit. The target is curved, so
that `auto` keeps kernels, which are the slowest thing that it can put on the line.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import heading, row
from benchmarks.prediction import microseconds
from spectraline import load_model
from spectraline_data.formats.writing import write
from tests.support.calibrations import table
from tests.support.commands import SPECTRALINE
from tests.support.planted import smooth_spectra

SIZES = ["30x16", "30x16x2", "30x4096", "300x2048", "600x256x30", "5000x128"]


def simulate(path, n_rows, n_bands, n_classes=0):
    """Write the file, and return a few of its spectra."""
    X, y = smooth_spectra(n_rows, n_bands)
    y += 0.3 * (y - y.mean()) ** 2
    if n_classes:
        y = [f"class {rank * n_classes // n_rows}" for rank in y.argsort().argsort()]
    write(path, table(X.astype(np.float32), y=y))
    return X[:30].astype(np.float32)


def measured(*arguments):
    """A command's output, and its time and peak memory as text."""
    start, pipes = time.perf_counter(), {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*SPECTRALINE, *arguments], **pipes) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"spectraline {arguments[0]} failed")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return output, f"{seconds:.2f} ({cpu:.2f})", f"{usage.ru_maxrss >> 10:,}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("sizes", nargs="*", default=SIZES)
    parser.add_argument("--recipe", default="auto")
    arguments = parser.parse_args()
    commands = ["`train`, s (CPU)", "MB", "`predict`, s (CPU)"]
    heading("Rows × bands × classes", *commands, "One spectrum, µs", "Model, kB", "R² or accuracy")
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as worker:
            data, path = Path(folder, "data.csv"), Path(folder, "y.model")
            # In another process, since a command's peak memory starts from its parent's.
            spectra = worker.submit(simulate, data, *map(int, size.split("x"))).result()
            options = "--target", "y", "--recipe", arguments.recipe, "--json"
            summary, *training = measured("train", data, *options, "-o", path)
            predicting = measured("predict", path, data)[1]
            model = load_model(path)
        with threadpool_limits(1):
            one = microseconds(model.predict, spectra)
        figures = json.loads(summary)["targets"]["y"]
        merit = figures.get("r2", figures.get("accuracy"))
        cells = f"{one:.0f}", f"{len(model.to_bytes()) >> 10:,}", f"{merit:.3f}"
        row(size.replace("x", " × "), *training, predicting, *cells)


if __name__ == "__main__":
    main()
