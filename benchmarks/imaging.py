"""Mapping beside spectral + scikit-learn, and `linescan` beside the speed of memory.

    python -m benchmarks.imaging            # needs 1 GB of free disk
    python -m benchmarks.imaging --huge 10  # only the memory that a 10 GB cube takes

Every cube is simulated.
"""

import argparse
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
from sklearn.cross_decomposition import PLSRegression
from threadpoolctl import threadpool_limits

import spectraline
from spectraline.mapping import map_cube
from spectraline_data.imaging.envi_writer import write_envi
from spectraline_data.imaging.scan import open_scan
from spectraline_data.simulate.cubes import Camera, Scene, Slice, sausage_reflectance
from spectraline_models.runtime.model import Model
from spectraline_nodes.instrument.drivers.linescan import LinescanInstrument
from spectraline_nodes.instrument.drivers.linescan_sources import Capture
from spectraline_schemas.line.camera import Linescan
from spectraline_schemas.spectra import Spectra

N_BANDS = 224
N_COMPONENTS = 6
RECIPE = f"""
pretreatments = ["snv"]
learner = {{ method = "pls", n_components = {N_COMPONENTS} }}
"""
PEER = """
import pickle, sys
import numpy as np
import spectral

def run(folder, name):
    def load(name):
        return np.asarray(spectral.open_image(f"{folder}/{name}.hdr").load())

    with open(f"{folder}/pls.pickle", "rb") as file:
        pls = pickle.load(file)
    dark, white = load("darkReference").mean(axis=0), load("whiteReference").mean(axis=0)
    cube = (load(name) - dark) / np.maximum(white - dark, 1)
    X = cube.reshape(-1, cube.shape[2])
    X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True)
    values = pls.predict(X).reshape(cube.shape[:2]).astype(np.float32)
    spectral.envi.save_image(f"{folder}/peer.hdr", values, force=True)
    return values

if __name__ == "__main__":
    run(*sys.argv[1:])
"""


def best_of(repeats, function, *arguments):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def ignore(*_):
    pass


def run(*command):
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)


def train(folder, camera):
    """The same SNV and PLS for both sides."""
    random = np.random.default_rng(0)
    tvc, fat = random.uniform(2, 8, 200), random.uniform(0.2, 0.4, 200)
    X = sausage_reflectance(camera.wavelengths_nm, tvc, fat)
    X += random.normal(0, 1e-3, X.shape)
    spectra = Spectra(
        camera.wavelengths_nm, X, list(map(str, range(200))), "nm", "reflectance", {"tvc": tvc}
    )
    (folder / "recipe.toml").write_text(RECIPE)
    spectraline.train(spectra, "tvc", recipe=str(folder / "recipe.toml")).save(folder / "tvc.model")
    snv = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True)
    pls = PLSRegression(N_COMPONENTS, scale=False).fit(snv, tvc)
    (folder / "pls.pickle").write_bytes(pickle.dumps(pls))


def stretch(camera, n_samples, n_lines, *, filled):
    """Some lines of the belt: a row of slices, or food from edge to edge."""
    if filled:
        food = sausage_reflectance(camera.wavelengths_nm, np.linspace(3, 7, n_samples))
        return camera.expose(np.tile(food, (n_lines, 1, 1)))
    columns = range(n_lines // 2, n_samples - n_lines // 3, n_lines)
    row = [Slice(n_lines / 2, c, 0.44 * n_lines, 3 + i % 5, 0.5) for i, c in enumerate(columns)]
    return np.concatenate(list(camera.scan(Scene(n_lines, row))))


def write_repeated(path, camera, frames, repeats, interleave="bil"):
    shape = (len(frames) * repeats, *frames.shape[1:])
    fields = {"wavelength": camera.wavelengths_nm.tolist()}
    if interleave == "bil":
        frames = frames.transpose(0, 2, 1).copy().transpose(0, 2, 1)
    write_envi(path, itertools.repeat(frames, repeats), shape, np.uint16, interleave, fields)


def mapping(folder):
    camera = Camera(1000, N_BANDS)
    camera.write_references(folder)
    train(folder, camera)
    (folder / "peer.py").write_text(PEER)
    peer = {"__name__": "peer"}
    exec(PEER, peer)
    cube, output = folder / "cube.hdr", folder / "map.hdr"

    def ours(n_threads=None):
        result = map_cube(Model.load(folder / "tvc.model"), open_scan(cube), n_threads=n_threads)
        result.save_envi(output)
        result.table()
        return result

    print("\n1,000 × 1,000 × 224 counts to an ENVI map. Only ours finds objects and outliers.\n")
    print("The peer's time without the kernel's is given too, since it takes gigabytes afresh.\n")
    print("| Cube | Peer, s | Peer less kernel, s | Ours, s | Ours, one thread, s | Ratio |")
    print("|---|---|---|---|---|---|")

    def compare(name, theirs, own, *alone):
        before = os.times()
        peer_s = best_of(2, *theirs)
        after = os.times()
        user_s = (after.user + after.children_user - before.user - before.children_user) / 2
        own_s, alone_s = best_of(2, *own), f"{best_of(2, *alone):.2f}" if alone else ""
        times = f"{peer_s:.2f} | {user_s:.2f} | {own_s:.2f} | {alone_s}"
        print(f"| {name} | {times} | {peer_s / own_s:.1f}× |", flush=True)

    for filled, interleave in ((False, "bil"), (True, "bip"), (True, "bil")):
        write_repeated(cube, camera, stretch(camera, 1000, 100, filled=filled), 10, interleave)
        name = f"{'All food' if filled else '100 slices'}, {interleave.upper()}"
        compare(name, (peer["run"], folder, "cube"), (ours,), ours, 1)
    command = "-m", "spectraline", "map", folder / "tvc.model", cube, "-o", output
    compare("The same, as commands", (run, folder / "peer.py", folder, "cube"), (run, *command))

    # The peer does not repair dead cells, so compare the columns that have none.
    sound = (open_scan(cube).correction.gain > 0).all(axis=1)
    theirs = np.fromfile(folder / "peer.img", np.float32).reshape(1000, 1000)
    gap = np.nanmax(abs(ours().values[0] - theirs)[:, sound])
    print(f"\nThe two maps differ by at most {gap:.1e}, on values from 3 to 7.")


@threadpool_limits.wrap(1)
def linescan(folder):
    camera = Camera(640, N_BANDS)
    dark, white = camera.write_references(folder)
    belt = np.tile(stretch(camera, 640, 100, filled=False), (10, 1, 1))
    bench = SimpleNamespace(lane=SimpleNamespace(name="1"), alarm=ignore, record=ignore)
    print("\n`linescan` on one core: 640 × 224 frames, 57 % of the belt under food.\n")
    print("| Frames arrive | Frames/s | Objects | Longest pause, ms | Merely copying, frames/s |")
    print("|---|---|---|---|---|")
    for interleave, size in (("BIL", 1), ("BIL", 16), ("BIP", 1)):
        frames = belt.transpose(0, 2, 1).copy().transpose(0, 2, 1) if interleave == "BIL" else belt
        captures = (
            Capture(frames[top % 1000 :][:size], top, 0)
            for top in itertools.accumulate(
                itertools.cycle(np.diff([*range(0, 1000, size), 1000])), initial=0
            )
        )
        source = SimpleNamespace(read=captures.__next__)
        instrument = LinescanInstrument(source, Linescan(dark=dark, white=white), bench)
        n_objects, times = 0, [time.perf_counter()]
        for _ in range(3 * len(range(0, 1000, size))):
            n_objects += sum(reading.status == "ok" for reading in instrument.read())
            times.append(time.perf_counter())
        copying = 1000 / best_of(3, np.copyto, np.empty_like(frames), frames)
        rate, pause = 3000 / (times[-1] - times[0]), 1e3 * np.diff(times).max()
        print(
            f"| {interleave}, {size} at a time | {rate:,.0f} | {n_objects} | {pause:.0f} "
            f"| {copying:,.0f} |"
        )


def memory(folder, gigabytes):
    camera = Camera(1000, N_BANDS)
    camera.write_references(folder)
    train(folder, camera)
    frames = stretch(camera, 1000, 100, filled=True)
    write_repeated(
        folder / "cube.hdr", camera, frames, int(np.ceil(gigabytes * 1e9 / frames.nbytes))
    )
    command = ["map", "tvc.model", "cube.hdr", "-o", "map.hdr", "-o", "map.png"]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "spectraline", *command], cwd=folder, stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        usage = process.memory_info()
        peak = max(peak, usage.rss - usage.shared)
        time.sleep(0.01)
    assert process.returncode == 0
    print("\n| Cube, all food | Peak private memory | Time |\n|---|---|---|")
    size = (folder / "cube.img").stat().st_size
    print(f"| {size / 1e9:.1f} GB | {peak / 1e6:.0f} MB | {time.perf_counter() - start:.0f} s |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--huge", type=float, metavar="GB")
    parser.add_argument("--only", choices=["mapping", "linescan"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if arguments.huge:
            memory(Path(name), arguments.huge)
            return
        for part in (mapping, linescan):
            if arguments.only in (None, part.__name__):
                part(Path(name))


if __name__ == "__main__":
    main()
