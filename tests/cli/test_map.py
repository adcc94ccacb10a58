import csv
import io

import numpy as np
import pytest
import spectral
from matplotlib.colors import to_rgb
from PIL import Image

from spectraline import mapping, train
from spectraline.mapping import map_cube
from spectraline_data.imaging import segment
from spectraline_data.imaging.masks import Kind
from spectraline_data.imaging.pictures import COLOURS
from spectraline_data.imaging.scan import open_scan
from spectraline_data.simulate.cubes import Camera, Scene, Slice, sausage_reflectance
from spectraline_models.runtime import pixels
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.steps import chain
from spectraline_schemas.manifest import ClassTarget
from spectraline_schemas.spectra import Spectra
from tests.support.commands import spectraline
from tests.support.cubes import save_cube, snv, snv_pls

SCENE = Scene(
    90, [Slice(22, 22, 18, 3, 0.8), Slice(24, 70, 20, 5, 0.8), Slice(66, 50, 20, 7, foreign=True)]
)
AXIS = Camera(100, 64).wavelengths_nm


@pytest.fixture(scope="module")
def model():
    return snv_pls(AXIS)[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, model):
    folder, camera = tmp_path_factory.mktemp("cubes"), Camera(100, 64)
    camera.write_references(folder)
    camera.write(folder / "belt.hdr", SCENE)
    model.save(folder / "tvc.model")
    return folder


def test_the_map_recovers_the_field_and_shows_what_it_left_out(folder):
    outputs = ["-o", "map.hdr", "-o", "map.png", "-o", "objects.csv", "--target-unit", "$log_{10$"]
    result = spectraline("map", "tvc.model", "belt.hdr", *outputs, cwd=folder)
    image = spectral.open_image(str(folder / "map.hdr"))
    assert image.metadata["band names"] == ["tvc", "pixel kind"]
    tvc, kinds = image.read_band(0), image.read_band(1)
    field, food = SCENE.field(100), kinds == Kind.FOOD
    assert food.sum() > 0.95 * np.isfinite(field).sum()
    assert np.sqrt(np.mean((tvc - field)[food] ** 2)) < 0.1
    assert np.isnan(tvc[np.isnan(field)]).all()

    chip = np.zeros_like(food)
    chip[71:78, 47:54] = True
    assert (kinds[72:77, 48:53] == Kind.OUTLIER).all()
    assert np.mean(kinds[np.isfinite(field) & ~chip] == Kind.OUTLIER) < 0.002

    assert (folder / "objects.csv").read_text() == result.stdout
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [(row["grade"], row["status"]) for row in rows] == [
        ("good", "ok"),
        ("fair", "ok"),
        ("spoiled", "outlier"),
    ]
    assert [float(row["tvc"]) for row in rows[:2]] == pytest.approx([3, 5], abs=0.1)
    picture = np.asarray(Image.open(folder / "map.png").convert("RGB")) / 255
    for kind in (Kind.BACKGROUND, Kind.OUTLIER):
        assert np.isclose(picture, to_rgb(COLOURS[kind]), atol=0.01).all(axis=2).sum() > 2000


@pytest.mark.parametrize("pretreatments", [["snv"], []])
def test_a_model_of_whole_slices_bears_the_noise_and_shade_of_pixels(folder, pretreatments):
    scan, random = open_scan(folder / "belt.hdr"), np.random.default_rng(0)
    tvc = random.uniform(2, 8, 60)
    X = sausage_reflectance(AXIS, tvc, random.uniform(0.2, 0.4, 60))
    X = X * random.uniform(0.845, 0.855, (60, 1)) + random.normal(0, 2e-4, X.shape)
    means = Spectra(AXIS, X, list(map(str, range(60))), "nm", "reflectance", {"tvc": tvc})
    recipe = folder / "recipe.toml"
    recipe.write_text(f"pretreatments = {pretreatments}\nlearner = {{ method = 'pls' }}")
    result = map_cube(train(means, "tvc", recipe=str(recipe)), scan)
    assert result.table()["outlier_share"][:2].max() < 0.01
    assert (result.kinds[72:77, 48:53] == Kind.OUTLIER).all()
    errors = (result.values[0] - SCENE.field(100))[result.kinds == Kind.FOOD]
    assert np.sqrt(np.mean(errors**2)) < 0.25


def test_the_unwidened_gates_would_reject_nearly_every_pixel(folder, model):
    scan = open_scan(folder / "belt.hdr")
    spectra = scan.correction.apply(scan.frames)[np.isfinite(SCENE.field(100))]
    assert np.mean(model.judge(model.run_all(spectra)).q > 1) > 0.95


@pytest.mark.parametrize("interleave", ["bil", "bip", "bsq"])
def test_a_cube_that_is_all_food_gives_scikit_learn_s_values(tmp_path, interleave, monkeypatch):
    monkeypatch.setattr(mapping, "TASK_PIXELS", 100)
    monkeypatch.setattr(segment, "PLANE_BYTES_IN_MEMORY", 0)
    random, (model, pls) = np.random.default_rng(0), snv_pls(AXIS)
    values = sausage_reflectance(AXIS, random.uniform(3, 7, (20, 30)))
    values = values * random.uniform(0.6, 1.1, (20, 30, 1)) + random.normal(0, 0.004, values.shape)
    expected = pls.predict(snv(values).reshape(600, -1)).reshape(20, 30)
    values[4, 5, 1] = expected[4, 5] = np.nan
    values[10:13, 10:13], expected[10:13, 10:13] = 0.4 + random.normal(0, 0.004, (3, 3, 64)), 0
    cube = save_cube(tmp_path / "a.hdr", values.astype(np.float32), AXIS, interleave)
    result = map_cube(model, open_scan(cube))
    np.testing.assert_array_equal(result.kinds == Kind.OUTLIER, expected == 0)
    np.testing.assert_allclose(result.values[0][expected != 0], expected[expected != 0], atol=1e-4)
    assert result.kinds[4, 5] == Kind.UNREADABLE
    assert result.table()["tvc"] == pytest.approx([5], abs=0.2)


def test_a_model_that_cannot_be_reduced_gives_the_same_map(folder, model, monkeypatch):
    reduced = map_cube(model, open_scan(folder / "belt.hdr"))
    monkeypatch.setattr(pixels, "reduce_model", lambda model: None)
    full = map_cube(model, open_scan(folder / "belt.hdr"))
    np.testing.assert_allclose(reduced.values, full.values, atol=1e-4)
    np.testing.assert_array_equal(reduced.kinds, full.kinds)


def test_shade_is_an_outlier_to_a_model_that_feels_it(tmp_path, model):
    gate = next(step for step in model.steps if step.output == "gate")
    level = Operation("affine", {"weights": np.ones((64, 1)), "offset": np.zeros(1)})
    plain = model.derive("no SNV", steps=[gate, *chain({"classifier": [level]}, "y")])
    shade = np.repeat([0.85, 0.6], 10)[:, None, None]
    cube = save_cube(
        tmp_path / "a.hdr", shade * sausage_reflectance(AXIS, np.full((20, 9), 5)), AXIS
    )
    assert (map_cube(model, open_scan(cube)).kinds == Kind.FOOD).all()
    assert map_cube(plain, open_scan(cube)).kinds[:, 0].tolist() == [2] * 10 + [5] * 10


def test_classes_are_mapped_by_their_position(folder, model, tmp_path):
    sides = Operation("affine", {"weights": np.array([[-1.0, 1]]), "offset": np.array([4.0, -4])})
    target = ClassTarget(name="state", output="state", classes=["sound", "off, {bad}"])
    steps = [*model.steps, *chain({"classifier": [sides]}, "state", "y")]
    both = model.derive("classes", steps=steps, targets=[target, *model.manifest.targets])
    result = map_cube(both, open_scan(folder / "belt.hdr"))
    result.save_envi(tmp_path / "a.hdr")
    result.save_picture(tmp_path / "a.png", target, None)
    image = spectral.open_image(str(tmp_path / "a.hdr"))
    assert len(image.metadata["band 1 classes"]) == 2
    assert image.read_band(0)[[22, 24], [22, 70]].tolist() == [0, 1]


def test_an_empty_belt_gives_an_empty_map(folder, tmp_path):
    Camera(100, 64).write(folder / "empty.hdr", Scene(20))
    result = spectraline("map", "tvc.model", "empty.hdr", "-o", tmp_path / "a.png", cwd=folder)
    assert len(result.stdout.splitlines()) == 1
    assert "No food" in result.stderr


def test_bad_input_is_refused_and_no_input_is_overwritten(folder, tmp_path):
    data = (folder / "belt.img").read_bytes()
    (tmp_path / "a.hdr").write_bytes((folder / "belt.hdr").read_bytes())
    (tmp_path / "a.img").write_bytes(data[:-1000])

    def refusal(cube, output):
        return spectraline("map", folder / "tvc.model", cube, "-o", output, status=2).stderr

    message = refusal(tmp_path / "a.hdr", tmp_path / "b.png")
    assert f"{len(data):,}" in message
    assert f"{len(data) - 1000:,}" in message
    (tmp_path / "a.img").write_bytes(data)
    assert "dark and a white" in refusal(tmp_path / "a.hdr", tmp_path / "b.png")
    assert "one of the inputs" in refusal(tmp_path / "a.hdr", tmp_path / "a.HDR")
    assert (tmp_path / "a.img").read_bytes() == data
