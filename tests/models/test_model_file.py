"""The model file: what it holds, how it runs, and what it refuses."""

import io
import json
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cross_decomposition import PLSRegression

from spectraline_models.runtime.model import Model
from spectraline_models.training.pipeline import train
from spectraline_schemas.errors import InputError
from spectraline_schemas.limits import MAX_MODEL_BYTES, MAX_MODEL_UNPACKED_BYTES
from spectraline_schemas.manifest import SPECTRUM, STAGES
from tests.support.calibrations import halves, scattered, table
from tests.support.eggs import mean_model


def snv(X):
    return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True)


@pytest.fixture(scope="module")
def two_targets():
    """`shape` is linear only once scatter is removed, which would destroy `level`."""
    X, _ = scattered(100)
    X = X.astype(np.float32).astype(np.float64)
    shape = snv(X)[:, 20:30].sum(axis=1)
    calibration, new = halves(table(X, shape=shape, level=X.mean(axis=1)), 70)
    return train(calibration, ["shape", "level"], "pls"), calibration, new


def test_each_target_has_its_own_pretreatment(two_targets, tmp_path):
    training, calibration, new = two_targets
    training.model.save(tmp_path / "two.model")
    model = Model.load(tmp_path / "two.model")
    methods = [target.method.split(" → ")[:-1] for target in model.manifest.targets]
    assert methods == [["snv"], []]
    for name, pretreat, each in zip(
        ("shape", "level"), (snv, np.copy), training.assessments, strict=True
    ):
        oracle = PLSRegression(each.fit.links[-1].estimator.n_components_, scale=False)
        oracle.fit(pretreat(calibration.values), calibration.column(name))
        expected = oracle.predict(pretreat(new.values))
        assert_allclose(
            model.predict(new).targets[name].value, expected, atol=1e-4 * expected.std()
        )


def test_stages_run_row_by_row_give_what_predict_gives(two_targets):
    model, new = two_targets[0].model, two_targets[2]
    whole = model.predict(new)
    for row, spectrum in enumerate(new.values):
        arrays = {SPECTRUM: spectrum[None].astype(np.float32)}
        for stage in STAGES:
            assert {name: array.shape[1] for name, array in arrays.items()} == model.inputs(stage)
            arrays = model.run(stage, arrays)
        alone = model.judge(arrays)
        assert alone.status == whole.status[row : row + 1]
        for name, target in alone.targets.items():
            assert target.value[0] == pytest.approx(whole.targets[name].value[row], rel=1e-6)


def test_the_same_data_gives_the_same_bytes(two_targets):
    training, calibration, _ = two_targets
    assert (
        train(calibration, ["shape", "level"], "pls").model.to_bytes() == training.model.to_bytes()
    )


def test_numpy_alone_can_open_it(two_targets):
    with np.load(io.BytesIO(two_targets[0].model.to_bytes()), allow_pickle=False) as parts:
        manifest = json.loads(parts["manifest.json"])
        assert_array_equal(parts["axis"], two_targets[1].axis)
        assert all(name in parts for step in manifest["steps"] for name in step["arrays"].values())
    assert manifest["recipe"]["name"] == "pls"


def test_predicting_imports_no_training_library(two_targets, tmp_path):
    two_targets[0].model.save(tmp_path / "two.model")
    code = (
        "import sys, spectraline; model = spectraline.load_model('two.model'); "
        "model.predict([0.5] * 80); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "numpy" in modules
    assert not {"sklearn", "scipy", "pyarrow", "numba"} & set(modules)


def test_new_grades_make_a_child():
    parent = mean_model()
    child = parent.with_grades("high>=80,low")
    assert child.manifest.parent == parent.digest != child.digest
    assert (parent.predict([75.0] * 64).grade, child.predict([75.0] * 64).grade) == (
        ["AA"],
        ["low"],
    )


def repacked(change):
    """A sound model, zipped again after `change` has had its way with the manifest and members."""
    with zipfile.ZipFile(io.BytesIO(mean_model().to_bytes())) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    change(manifest, members)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in ({"manifest.json": json.dumps(manifest)} | members).items():
            archive.writestr(name, content)
    return buffer.getvalue()


def with_weights(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return lambda _, members: members.update({"step0_weights.npy": buffer.getvalue()})


def test_a_model_that_was_zipped_again_still_runs():
    assert Model.from_bytes(repacked(lambda *_: None)).predict([65.0] * 64).grade == ["A"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda manifest, _: manifest.update(format_version=2), "newer Spectraline"),
        (lambda manifest, _: manifest["steps"][0].update(operation="warp"), "newer Spectraline"),
        (lambda manifest, _: manifest["steps"][0].update(inputs=["y"]), "from earlier ones"),
        (lambda manifest, _: manifest.update(grades="A>=60"), "get no grade"),
        (lambda manifest, _: manifest.update(warnings=["x" * (5 << 20)]), "manifest is over 4 MB"),
        (lambda _, members: members.pop("axis.npy"), "a part is missing"),
        (lambda _, members: members.update(dict.fromkeys(map(str, range(20_000)), "")), "20,000"),
        (with_weights(np.array([{}], dtype=object)), "plain numbers"),
        (with_weights(np.ones((64, 2))), "instead of 1"),
        (with_weights(np.ones((63, 1))), "not a usable model"),
        (with_weights(np.ones((1, 2 << 20), np.int8)), "longer than"),
    ],
)
def test_a_model_that_cannot_run_is_refused(change, reason):
    with pytest.raises(InputError, match=reason):
        Model.from_bytes(repacked(change))


def test_damage_never_changes_a_prediction():
    content, random = mean_model().to_bytes(), np.random.default_rng(0)
    refused = 0
    for at in random.integers(len(content), size=200):
        with pytest.raises(InputError):
            Model.from_bytes(content[:at])
        try:
            model = Model.from_bytes(content[:at] + bytes([content[at] ^ 16]) + content[at + 1 :])
        except InputError:
            refused += 1
        else:  # The byte was a date, or another that a zip does not need.
            assert model.predict([65.0] * 64).targets["haugh"].value == [65]
    assert refused > 150


def memory_to_refuse(path, reason):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=reason):
            Model.load(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "large.model").open("wb") as stream:
        stream.truncate(MAX_MODEL_BYTES + 1)
    assert memory_to_refuse(tmp_path / "large.model", "over 64 MB") < 1 << 20


@pytest.mark.parametrize(("stated", "reason"), [(None, "unpacks to over 512 MB"), (100, "CRC")])
def test_a_file_that_unpacks_past_the_limit_is_refused_unopened(tmp_path, stated, reason):
    """Whether or not the zip's directory owns up to its size."""
    path = tmp_path / "swollen.model"
    mean_model().save(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("zeros.npy", "w") as member:
            for _ in range((MAX_MODEL_UNPACKED_BYTES >> 20) + 1):
                member.write(bytes(1 << 20))
        if stated:
            archive.getinfo("zeros.npy").file_size = stated
    assert memory_to_refuse(path, reason) < MAX_MODEL_UNPACKED_BYTES / 4
