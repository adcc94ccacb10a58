"""`--dask` against a real cluster of two worker processes."""

import json
import os

import pytest
from distributed import Client, LocalCluster, get_task_stream
from joblib import Parallel, delayed

from spectraline import cluster as backend
from spectraline_data.formats.writing import write
from spectraline_data.simulate.eggs import EggBench
from spectraline_nodes.spool.frames import Kind
from spectraline_schemas.errors import InputError
from spectraline_schemas.messages.context import Axis
from spectraline_schemas.spectra import Spectra
from tests.support import archives, eggs, lines
from tests.support.commands import spectraline

RECIPE = """
pretreatments = ["snv"]
selectors = [{ method = "cars" }]
learner = { method = "pls" }
"""


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def both(client, tmp_path):
    """Run a command locally and on the cluster, and return what each printed and wrote."""
    lab = EggBench(seed=0).calibration(60)
    write(
        tmp_path / "lab.csv",
        Spectra(lab.axis[::8], lab.values[:, ::8], lab.ids, columns=lab.columns),
    )
    (tmp_path / "cars.toml").write_text(RECIPE)

    def run(*arguments, output):
        results = []
        for more in ((), ("--dask", client.scheduler.address)):
            with get_task_stream(client) as tasks:
                printed = spectraline(
                    *arguments, "--json", "-o", output, *more, cwd=tmp_path
                ).stdout
            assert bool(tasks.data) == bool(more)
            results.append((json.loads(printed), (tmp_path / output).read_bytes()))
        return results

    return run


def test_train(both):
    local, remote = both(
        "train", "lab.csv", "--target=haugh", "--recipe=cars.toml", output="m.model"
    )
    assert local == remote


def test_compare(both):
    local, remote = both(
        "compare", "lab.csv", "--target=haugh", "--recipe=cars.toml", output="t.csv"
    )
    assert local == remote


def test_regrade(both, tmp_path):
    axis = Axis(positions=eggs.AXIS.tolist())
    spectra = archives.raw(range(40), [[55 + n] * 64 for n in range(40)], axis)
    decisions = archives.decided([archives.item(n) for n in range(40)])
    archives.make_archive(
        tmp_path / "archive", [archives.record(Kind.AXIS, axis), spectra], [decisions]
    )
    eggs.mean_model().save(tmp_path / "mean.model")
    local, remote = both("regrade", "mean.model", output="moves.csv")
    assert local == remote
    assert local[0]["changed"] == 10


def test_tasks_run_on_the_workers_and_their_errors_come_back(client):
    def refuse():
        raise InputError("Too few rows.")

    with backend.connected(client.scheduler.address):
        pids = Parallel(-1, prefer="threads")(delayed(os.getpid)() for _ in range(8))
        assert set(pids) <= set(client.run(os.getpid).values())
        with pytest.raises(InputError, match="Too few rows"):
            Parallel(-1)([delayed(refuse)()])


def test_a_cluster_that_cannot_serve_is_explained(client, monkeypatch):
    monkeypatch.setattr(backend, "CONNECT_S", 0.3)
    for address in (f"tcp://127.0.0.1:{lines.free_port()}", "nonsense://127.0.0.1"):
        with pytest.raises(InputError, match="Cannot reach"), backend.connected(address):
            pass
    monkeypatch.setattr(backend, "CONNECT_S", 60)
    monkeypatch.setattr("platform.python_version_tuple", lambda: ("3", "99", "0"))
    mismatch = pytest.raises(InputError, match=r"has Python 3\.\d+, and this machine has 3\.99")
    with mismatch, backend.connected(client.scheduler.address):
        pass
