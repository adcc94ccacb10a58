"""Time and memory to read a large CSV file and a folder of small ones, beside pandas.

The spectra are simulated. Each reader runs in a fresh process, and its imports are not timed.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

MEASURE = """
import re, sys, time
from pathlib import Path
{imports}
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024
path = Path(sys.argv[1])
start = time.perf_counter()
{statement}
print(time.perf_counter() - start, peak())
"""
OURS = "from spectraline_data.formats import read, large_csv", "read(path)"
PANDAS = "import pandas", "pandas.read_csv(path)"
PANDAS_ARROW = "import pandas, pyarrow.csv", "pandas.read_csv(path, engine='pyarrow')"
PANDAS_FOLDER = "import pandas", "[pandas.read_csv(file) for file in path.iterdir()]"
SPELLINGS = {
    "six decimals": lambda value: f"{value:.6f}",
    "six decimals, half of them negative": lambda value: f"{value - 0.5:.6f}",
    "five significant digits": lambda value: f"{value - 0.5:.5g}",
    "every digit": repr,
}


def simulate(count: int, bands: int) -> np.ndarray:
    random = np.random.default_rng(0)
    shape = 0.5 + 0.2 * np.sin(np.linspace(0, 9, bands))
    return shape * random.uniform(0.8, 1.2, (count, 1)) + random.normal(0, 0.002, (count, bands))


def write_table(path: Path, rows: int, bands: int, spell: Callable[[float], str]) -> None:
    lines = [",".join(map(spell, row)) for row in simulate(200, bands).tolist()]
    with path.open("w") as file:
        print("sample_id", "fat", *range(400, 400 + bands), sep=",", file=file)
        for row in range(rows):
            print(f"s{row},{row % 400 / 10},{lines[row % 200]}", file=file)


def write_folder(path: Path, files: int, bands: int) -> None:
    path.mkdir()
    texts = [
        "".join(f"{400 + band / 2},{value:.6f}\n" for band, value in enumerate(row))
        for row in simulate(200, bands)
    ]
    for file in range(files):
        (path / f"s{file}.csv").write_text("wavelength,reflectance\n" + texts[file % 200])


def measure(reader: tuple[str, str], path: Path) -> tuple[float, float]:
    """Seconds, and the whole process's peak memory in bytes."""
    code = MEASURE.format(imports=reader[0], statement=reader[1])
    seconds, peak = subprocess.check_output([sys.executable, "-c", code, path]).split()
    return float(seconds), float(peak)


def compare(case: str, path: Path, readers: dict, repeats: int, array_bytes: int = 0) -> None:
    runs = [{name: measure(how, path) for name, how in readers.items()} for _ in range(repeats)]
    best = {name: min(run[name] for run in runs) for name in readers}
    for name, (seconds, peak) in best.items():
        share = f"{peak / array_bytes:.1f}" if array_bytes else ""
        speed = f"{best['pandas'][0] / seconds:.1f}×"
        print(f"| {case} | {name} | {seconds:.2f} | {speed} | {peak / 1e6:,.0f} | {share} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--bands", type=int, default=2_000)
    parser.add_argument("--files", type=int, default=5_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Input | Reader | Seconds | Against pandas | Peak MB | Peak ÷ array |")
    print("|---|---|---|---|---|---|")
    table_readers = {"pandas": PANDAS, "pandas, pyarrow engine": PANDAS_ARROW, "Spectraline": OURS}
    with tempfile.TemporaryDirectory() as scratch:
        table, folder = Path(scratch, "table.csv"), Path(scratch, "folder")
        for name, spell in SPELLINGS.items():
            write_table(table, options.rows, options.bands, spell)
            case = f"{options.rows:,} × {options.bands:,} CSV, {name}"
            compare(case, table, table_readers, options.repeats, 8 * options.rows * options.bands)
        write_folder(folder, options.files, 512)
        readers = {"pandas": PANDAS_FOLDER, "Spectraline": OURS}
        compare(f"{options.files:,} files of 512 bands", folder, readers, options.repeats)


if __name__ == "__main__":
    main()
