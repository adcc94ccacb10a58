"""Simulated eggs under a lamp that may dim, as the monitor's charts see them."""

import numpy as np
from threadpoolctl import threadpool_limits

from spectraline_data.simulate.eggs import EggBench
from spectraline_models.training.options import Options
from spectraline_models.training.pipeline import train
from spectraline_nodes.monitor.gates import GateCharts
from spectraline_schemas.line.monitor import Monitor


def egg_model():
    eggs = EggBench(seed=0).calibration(200)
    return train(eggs, ["haugh"], "pls", Options(grades="haugh")).model


def belt(bench, lamp):
    """Batches with one egg for each brightness of the lamp, under references taken at 1."""
    dark, white = bench.dark(), bench.white()
    for shares in np.array_split(lamp, 1 + len(lamp) // 2000):
        yield (bench.cups(len(shares)) - dark) / (white - dark) * shares[:, None]


@threadpool_limits.wrap(limits=1)  # Idle BLAS threads would spin.
def first_alarms(model, batches):
    """For each chart that raises an alarm, the number of the item at which it first does."""
    charts, settings, raised, number = GateCharts(), Monitor(), {}, 0
    for values in batches:
        found = model.predict(values)
        for status, t2, q in zip(found.status, found.t2.tolist(), found.q.tolist(), strict=True):
            charts.add([{"status": status, "time_ns": 0, "t2": t2, "q": q}], settings)
            number += 1
            raised = {name: number for name, own in charts.charts.items() if own.signals} | raised
    assert charts.charts.keys() == {"t2", "q", "rejects"}
    return raised
