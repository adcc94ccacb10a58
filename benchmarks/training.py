"""Training beside the fastest peers, at the sizes of the five studies and at ten times the rows.

The peers get an environment of their own: one is copyleft, and one pins an old NumPy.

    uv venv peers
    uv pip install --python peers nirs4all-methods ikpls fast-vmdpy numba lightgbm \\
        scikit-learn pandas matplotlib tqdm
    uv pip install --python peers --no-deps mealpy
    python -m benchmarks.training --peers peers/bin/python

Every spectrum is simulated. Where several peers do a job, all run and the fastest is shown.
auswahl, which has SPA, is not on PyPI, so a plain loop stands in for it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import parallel_config
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

from spectraline_models.features.vmd import VMD
from spectraline_models.learn.gbdt import GBDTRegressor
from spectraline_models.learn.svc import SVClassifier
from spectraline_models.select.cars import CARS
from spectraline_models.select.consensus_uve import ConsensusUVE
from spectraline_models.select.irf import IRF
from spectraline_models.select.mwpls import MWPLS
from spectraline_models.select.sipls import SiPLS
from spectraline_models.select.spa import SPA
from spectraline_models.select.uve import UVE
from spectraline_models.select.vcpa import VCPA
from spectraline_models.tune.salp_swarm import SalpSwarm
from tests.support.planted import smooth_spectra

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
FIRST_RUN = """
import time, numpy as np
from spectraline_models.select.cars import CARS
X = np.random.default_rng(0).normal(size=(100, 618))
start = time.process_time()
CARS(100).fit(X, X[:, 0])
print(time.process_time() - start)
"""


class Job(NamedTuple):
    title: str
    n_rows: int
    n_bands: int
    goal: float
    run: Callable
    """Takes X, y and n_jobs. If it does only a part, it returns how much larger the whole is."""
    data: Callable = smooth_spectra


def fitting(estimator):
    def run(X, y, n_jobs):
        estimator.set_params(n_jobs=n_jobs).fit(X, y)

    return run


def consensus_uve(X, y, n_jobs):
    runs = 200 if len(y) < 500 else 8
    ConsensusUVE(runs, 10, max_segments=len(y), n_jobs=n_jobs).fit(X, y)
    return 200 / runs


def gbdt(X, y, n_jobs):
    with parallel_config("threading"):
        cross_val_predict(GBDTRegressor(2000), X, y, cv=10, n_jobs=n_jobs)


def three_classes(n_rows, n_bands):
    X, y = smooth_spectra(n_rows, n_bands)
    return minmax_scale(X, (-1, 1)), np.digitize(y, np.quantile(y, [0.3, 0.7]))


def five_scores(n_rows, n_bands):
    X, y = smooth_spectra(n_rows, 128)
    return PCA(n_bands, random_state=0).fit_transform(X), y


FROG = IRF(1000, 20, 50, 10, n_folds=3)  # The peer's folds are fixed at three.
SWARM = SVClassifier(
    tuner=SalpSwarm(), C_range=(1e-6, 100), gamma_range=(1e-6, 100), log_scale=False, n_folds=10
)
JOBS = {
    "uve": Job("UVE", 169, 500, 3, fitting(UVE(10, max_segments=10_000))),
    "consensus-uve": Job("Consensus UVE, 200 runs", 169, 500, 10, consensus_uve),
    "cars": Job("CARS, 100 runs", 100, 618, 5, fitting(CARS(100))),
    "vcpa": Job("VCPA", 100, 618, 20, fitting(VCPA())),
    "irf": Job("iRF, 1,000 iterations, 3 folds", 100, 618, 10, fitting(FROG)),
    "spa": Job("SPA, 5 to 30 bands", 140, 512, 10, fitting(SPA(5, 30))),
    "mwpls": Job("MWPLS", 140, 512, 3, fitting(MWPLS())),
    "sipls": Job("siPLS, 4 of 20", 140, 512, 10, fitting(SiPLS())),
    "vmd": Job("VMD, 9 modes", 200, 512, 20, fitting(VMD(9, 0))),
    "salp-svc": Job("Salp-swarm SVC", 86, 13, 15, fitting(SWARM), three_classes),
    "gbdt": Job("GBDT, 2,000 trees, 10 folds", 500, 5, 1, gbdt, five_scores),
}


def measure(job, X, y, n_jobs, clock):
    """Seconds for the whole job, and whether they are extrapolated. Short jobs are repeated."""
    times = []
    while sum(times) < (10 if len(times) < 3 else 0.5):
        start = clock()
        factor = job.run(X, y, n_jobs) or 1
        times.append(clock() - start)
    return float(np.median(times)) * factor, factor > 1


def figure(seconds, extrapolated):
    return f"{float(f'{seconds:.3g}'):g}{'†' * extrapolated}"


def table(names, scale, peers, folder):
    print(f"\n{scale} × the studies' rows. CPU seconds on one thread; † from a shorter run.\n")
    print("| Method | Rows × bands | Fastest peer | Peer | Ours | Ratio | Goal | All cores, wall |")
    print("|---|---|---|---|---|---|---|---|")
    for name in names:
        job = JOBS[name]
        X, y = job.data(job.n_rows * scale, job.n_bands)
        job.run(*job.data(30, min(job.n_bands, 8)), 1)
        with threadpool_limits(1):
            ours = measure(job, X, y, 1, time.process_time)
        shared = measure(job, X, y, -1, time.perf_counter)
        peer = "not run | | " + figure(*ours) + " |"
        if peers:
            np.savez(folder / "data.npz", X=X, y=y)
            print(json.dumps([name, str(folder / "data.npz")]), file=peers.stdin, flush=True)
            seconds, title, partly = json.loads(peers.stdout.readline())
            peer = (
                f"{title} | {figure(seconds, partly)} | {figure(*ours)} | {seconds / ours[0]:.1f}×"
            )
        size = f"{len(X):,} × {job.n_bands}"
        print(f"| {job.title} | {size} | {peer} | {job.goal}× | {figure(*shared)} |", flush=True)


def first_run(folder):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba")}
    command = [sys.executable, "-c", FIRST_RUN]
    cold, warm = (float(subprocess.check_output(command, env=environment)) for _ in range(2))
    print(
        f"\nCARS in a new process takes {cold:.1f} s the first time, when numba compiles the "
        f"kernel that all selectors share, and {warm:.2f} s once that is cached."
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--peers", metavar="PYTHON", help="the peers' interpreter")
    parser.add_argument("--only", nargs="+", choices=JOBS)
    parser.add_argument("--scale", nargs="+", type=int, default=[1, 10], help="times the rows")
    arguments = parser.parse_args()
    peers = arguments.peers and subprocess.Popen(
        [arguments.peers, Path(__file__).with_name("training_peers.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | ONE_THREAD | {"TQDM_DISABLE": "1"},
    )
    with tempfile.TemporaryDirectory() as name:
        for scale in arguments.scale:
            table(arguments.only or JOBS, scale, peers, Path(name))
        if not arguments.only:
            first_run(Path(name))
    if peers:
        peers.communicate()


if __name__ == "__main__":
    main()
