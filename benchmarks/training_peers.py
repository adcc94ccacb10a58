"""The peers' side of `benchmarks.training`, which runs this file in the peers' own environment.

Each peer does the job, or a part of it, and returns how many times larger the whole job is.
It reads a method's name and a data file from each line of input, and answers with a line of JSON.
"""

import json
import sys
import time
from functools import partial
from itertools import combinations

import numpy as np

COMPONENTS = 10
LOOP_SECONDS = 0.25
random = np.random.default_rng(0)


def loop(step, items):
    """Run `step` on a random sample of `items`, for a moment."""
    start = time.process_time()
    for done, index in enumerate(random.permutation(len(items)), start=1):
        step(items[index])
        if time.process_time() - start > LOOP_SECONDS:
            return len(items) / done
    return 1


def ikpls_fit(X, y):
    from ikpls.numpy import PLS

    model = PLS(scale_X=False, scale_Y=False)
    model.fit(X, y, min(COMPONENTS, X.shape[1]))
    return model


def ikpls_rmsecv(X, y):
    folds = np.arange(len(y)) % 5
    press = 0
    for held_out in folds == np.arange(5)[:, None]:
        predicted = ikpls_fit(X[~held_out], y[~held_out]).predict(X[held_out])
        press += np.sum((predicted[:, :, 0] - y[held_out]) ** 2, axis=1)
    return np.sqrt(press / len(y))


def n4m_rmsecv(X, y):
    from n4m.model_selection.sweep import pls_cross_validate

    grid = range(1, min(COMPONENTS, X.shape[1]) + 1)
    return pls_cross_validate(X, y, cv=5, component_grid=grid, scale_x=False, score_only=True)


def over_subsets(subsets_of):
    """Plain loops that cross-validate each subset of bands, one for each PLS library."""

    def run(rmsecv, X, y):
        return loop(lambda bands: rmsecv(X[:, bands], y), subsets_of(X.shape[1]))

    return {
        "a loop over nirs4all-methods": partial(run, n4m_rmsecv),
        "a loop over ikpls": partial(run, ikpls_rmsecv),
    }


class Lazy:
    """A list whose items are made on demand, so that only those run are paid for."""

    def __init__(self, make, keys):
        self.make, self.keys = make, keys

    def __len__(self):
        return len(self.keys)

    def __getitem__(self, index):
        return self.make(self.keys[index])


def vcpa_subsets(p):
    rounds = np.linspace(int(p**0.5), 7, 50).round().repeat(1000)
    sizes = np.append(rounds, np.bitwise_count(np.arange(1, 2**14))).astype(int)
    return Lazy(lambda size: random.choice(p, size, replace=False), sizes)


def windows(p):
    return [slice(max(0, centre - 10), centre + 11) for centre in range(p)]


def four_of_twenty(p):
    return Lazy(np.concatenate, list(combinations(np.array_split(np.arange(p), 20), 4)))


def uve(X, y):
    X = np.hstack([X, random.uniform(0, 1e-8, X.shape)])
    return loop(lambda row: ikpls_fit(np.delete(X, row, 0), np.delete(y, row)), range(len(y)))


def consensus_uve(X, y):
    return 200 * uve(X[: len(y) // 2], y[: len(y) // 2])


def n4m_cars(X, y):
    from n4m.feature_selection.wrapper import CARS

    runs = 100 if len(y) <= 100 else 25
    CARS(n_components=COMPONENTS, n_iterations=runs, n_folds=5).fit(X, y)
    return 100 / runs


def n4m_irf(X, y):
    from n4m.feature_selection.wrapper import IRF

    steps = 1000 if len(y) <= 100 else 50
    frog = IRF(10, n_components=COMPONENTS, window_size=20, initial_intervals=50)
    frog.set_params(n_iterations=steps).fit(X, y)
    return 1000 / steps


def n4m_sipls(X, y):
    from n4m.feature_selection.wrapper import SiPLS

    # Intervals of the same width, but only the first seven or eight of the twenty.
    width, kept, models = (X.shape[1] // 20, *((8, 70) if len(y) <= 140 else (7, 35)))
    search = SiPLS(n_components=COMPONENTS, interval_width=width, combination_size=4, n_folds=5)
    search.fit(X[:, : kept * width], y)
    return 4845 / models


def spa(X, y):
    from scipy.linalg import qr

    X, y = X - X.mean(axis=0), y - y.mean()

    def chain_from(start):
        # As in the authors' toolbox: pivoted QR, with the first column made the longest.
        scaled = X.copy()
        scaled[:, start] *= 1e6
        chain = qr(scaled, mode="r", pivoting=True, overwrite_a=True, check_finite=False)[1]
        for size in range(5, 31):
            Q = np.linalg.qr(X[:, chain[:size]])[0]
            np.sum(((y - Q @ (y @ Q)) / (1 - 1 / len(y) - np.vecdot(Q, Q))) ** 2)

    return loop(chain_from, range(X.shape[1]))


def vmd(X, y):
    from fast_vmdpy import VMD

    return loop(lambda spectrum: VMD(spectrum, 2000, 0, 9, False, 1, 1e-7), X)


def salp_swarm(X, y):
    from mealpy import SSO, FloatVar
    from sklearn.model_selection import cross_val_score
    from sklearn.svm import SVC

    def error(point):
        return 1 - cross_val_score(SVC(C=point[0], gamma=point[1]), X, y, cv=10).mean()

    agents, epochs = (20, 1) if len(y) <= 100 else (5, 1)
    bounds = FloatVar(lb=(1e-6, 1e-6), ub=(100, 100))
    problem = {"obj_func": error, "bounds": bounds, "minmax": "min", "log_to": None}
    swarm = SSO.OriginalSSO(epoch=epochs, pop_size=agents)
    swarm.solve(problem, seed=0)
    return 20 * 201 / swarm.nfe_counter


def gbdt(X, y):
    import lightgbm

    settings = {"max_depth": 3, "num_leaves": 8, "min_data_in_leaf": 1, "num_threads": 1}
    folds = np.arange(len(y)) % 10

    def fold(f):
        rows = lightgbm.Dataset(X[folds != f], y[folds != f])
        lightgbm.train(settings | {"verbose": -1}, rows, 2000).predict(X[folds == f])

    return loop(fold, range(10))


PEERS = {
    "uve": {"a loop over ikpls": uve},
    "consensus-uve": {"a loop over ikpls": consensus_uve},
    "cars": {"nirs4all-methods": n4m_cars},
    "vcpa": over_subsets(vcpa_subsets),
    "irf": {"nirs4all-methods": n4m_irf},
    "spa": {"a loop over SciPy's pivoted QR": spa},
    "mwpls": over_subsets(windows),
    "sipls": {"nirs4all-methods": n4m_sipls} | over_subsets(four_of_twenty),
    "vmd": {"fast-vmdpy": vmd},
    "salp-svc": {"mealpy with cross_val_score": salp_swarm},
    "gbdt": {"LightGBM": gbdt},
}


def warm_up():
    """Imports and compilation are not the peers' running time."""
    import fast_vmdpy
    import lightgbm  # noqa: F401
    import mealpy  # noqa: F401
    import n4m.feature_selection.wrapper  # noqa: F401
    import sklearn.svm  # noqa: F401

    X = random.normal(size=(50, 16))
    ikpls_rmsecv(X, X[:, 0] ** 2)
    n4m_rmsecv(X, X[:, 0] ** 2)
    fast_vmdpy.VMD(X[0], 2000, 0, 2, False, 1, 1e-7)


def main():
    warm_up()
    for line in sys.stdin:
        method, path = json.loads(line)
        with np.load(path) as data:
            X, y = data["X"], data["y"]
        results = []
        for name, peer in PEERS[method].items():
            start = time.process_time()
            factor = peer(X, y)
            results.append(((time.process_time() - start) * factor, name, factor > 1))
        print(json.dumps(min(results)), flush=True)


if __name__ == "__main__":
    main()
