"""Every replayed row is archived once, as `predict` grades it."""

import csv
import io
import json
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

import spectraline as api
from spectraline_data.formats.writing import write
from spectraline_data.simulate.eggs import EggBench
from tests.support import lines
from tests.support.commands import spectraline


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    eggs = EggBench(seed=0).calibration(300)
    age = np.where(eggs.columns["haugh"] > 66, "young", "old").astype(object)
    eggs = replace(eggs, columns={**eggs.columns, "age": age})
    lab = eggs.take(np.arange(150))
    api.train(lab, "haugh", recipe="pls", grades="haugh").save(folder / "haugh.model")
    api.train(lab, "age", recipe="pls").save(folder / "age.model")
    eggs.values[-1] = 1  # An empty cup.
    write(folder / "eggs.csv", eggs)
    return folder


@pytest.mark.parametrize("broker", ["embedded", "mosquitto"])
@pytest.mark.parametrize("target", ["haugh", "age"])
def test_the_line_agrees_with_predict(folder, tmp_path, monkeypatch, target, broker):
    monkeypatch.setenv("SPECTRALINE_EMBEDDED_BROKER", "1")
    model, data = folder / f"{target}.model", folder / "eggs.csv"
    with lines.mosquitto(tmp_path) if broker == "mosquitto" else nullcontext() as url:
        options = ["--archive", tmp_path / "archive", "--json", *(["--broker", url] if url else [])]
        result = spectraline("replay", data, "--model", model, *options)
    assert json.loads(result.stdout)["items"] == 300
    expected = list(csv.DictReader(io.StringIO(spectraline("predict", model, data).stdout)))
    archive = api.open_archive(tmp_path / "archive")
    items = archive.rows("from items join spectra using (stream, sequence) order by sequence")
    outlets = {grade: n for n, grade in enumerate(api.load_model(model).grade_names, 1)}
    assert [(i["sample_id"], i["grade"], i["status"], i["outlet"]) for i in items] == [
        (r["sample_id"], r["grade"], r["status"], outlets[r["grade"]] * (r["status"] == "ok"))
        for r in expected
    ]
    assert (items[-1]["status"], items[-1]["outlet"]) == ("outlier", 0)
    assert all(item["confirmed"] for item in items)
    np.testing.assert_allclose([i["intensities"] for i in items], api.read(data).values, rtol=1e-6)
    if target == "haugh":
        values = np.array([float(row["haugh"]) for row in expected])
        np.testing.assert_allclose(
            [i["value"] for i in items], values, atol=1e-4 * values[:-1].std()
        )


def test_bad_input_ends_before_a_line_starts(folder, tmp_path):
    (tmp_path / "short.csv").write_text("sample_id,600,601,602\na,1,2,3\n")
    model, data = folder / "haugh.model", folder / "eggs.csv"
    closed = f"mqtt://127.0.0.1:{lines.free_port()}"
    for arguments, complaint in [
        ((tmp_path / "short.csv", "--model", model), "needs 501 to 1000"),
        ((data, "--model", data), "not a Spectraline model"),
        ((data, "--model", model, "--broker", "localhost"), "mqtt://HOST:PORT"),
        ((data, "--model", model, "--broker", closed), "Cannot reach the broker"),
    ]:
        [message] = spectraline("replay", *arguments, status=2).stderr.splitlines()
        assert complaint in message


def test_the_demo_sorts_simulated_eggs_with_no_broker_installed(tmp_path, monkeypatch):
    monkeypatch.setenv("SPECTRALINE_EMBEDDED_BROKER", "1")
    result = spectraline("demo", "--items", 400, "--rate", 200, "--no-console", cwd=tmp_path)
    assert result.stdout.startswith("Simulated eggs: 400 items")
    for outcome in ("outlet 0  outlier", "outlet 1  AA", "outlet 2  A", "outlet 3  B"):
        assert outcome in result.stdout
    assert not list(tmp_path.iterdir())
