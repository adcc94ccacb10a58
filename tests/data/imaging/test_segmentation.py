import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from spectraline_data.imaging.correction import Correction
from spectraline_data.imaging.masks import Kind, Masks
from spectraline_data.imaging.objects import Region, Tracker
from spectraline_data.imaging.regions import central_square, patches
from spectraline_data.imaging.scan import open_scan
from spectraline_data.imaging.segment import masks_for, mean_spectrum, segment
from spectraline_data.imaging.stream import Stream
from spectraline_data.simulate.cubes import Camera, Scene, Slice, sausage_reflectance

SLICES = [Slice(20, 18, 14, 3), Slice(24, 55, 16, 5), Slice(60, 36, 15, 7)]


def pixels(region):
    return frozenset(map(tuple, np.argwhere(region.mask) + np.array([region.top, region.left])))


def scanned(scene):
    camera = Camera(80, 32)
    correction = Correction.from_references(camera.reference(0), camera.reference(1), "white")
    return camera, np.concatenate(list(camera.scan(scene))), Masks(correction, "reflectance")


def surveyed(values, quantity=None):
    masks = Masks(Correction.scaling(values.shape[1:], 1), quantity)
    masks.survey(values)
    return segment(values, masks)


@given(
    arrays(bool, st.tuples(st.integers(1, 14), st.integers(1, 14)), fill=st.nothing()),
    st.integers(1, 5),
)
def test_the_tracker_finds_what_scipy_labels(present, step):
    tracker = Tracker(min_pixels=1)
    tops = range(0, len(present), step)
    found = [r for top in tops for r in tracker.feed(present[top : top + step])] + tracker.cut()
    labels, count = ndimage.label(present, np.ones((3, 3)))
    assert len(found) == count
    assert set(map(pixels, found)) == {pixels(Region(0, 0, labels == n + 1)) for n in range(count)}


@pytest.mark.parametrize("light_belt", [False, True])
def test_food_shadow_and_glare_are_told_apart(light_belt):
    scene = Scene(80, SLICES, light_belt)
    camera, frames, masks = scanned(scene)
    masks.survey(frames)
    found, seeing = segment(frames, masks), ~masks.correction.blind
    brightness = camera.reflectance(scene, np.arange(80)).mean(axis=2)
    on_food = np.isfinite(scene.field(80))
    expected = np.select(
        [brightness > 1.2, on_food, brightness < 0.6 * brightness[0, 0]],
        [Kind.GLARE, Kind.FOOD, Kind.SHADOW],
    )
    assert np.mean(found.kinds[:, seeing] != expected[:, seeing]) < 0.002
    # The blind column crosses the first slice without parting it.
    centres = [outline.centre for outline in found.objects]
    np.testing.assert_allclose(centres, [piece[:2] for piece in SLICES], atol=0.1)


@pytest.mark.parametrize("step", [1, 7, 80])
def test_streaming_agrees_with_the_whole_cube(step):
    _, frames, live = scanned(Scene(80, SLICES))
    stream = Stream(live)
    passed = [p for top in range(0, 80, step) for p in stream.feed(frames[top : top + step])]
    masks = Masks(live.correction, "reflectance")
    masks.survey(frames)
    found = segment(frames, masks)
    assert len(passed) == len(found.objects) == 3
    for item, outline in zip(passed, found.objects, strict=True):
        food = found.food(outline)
        assert item.whole
        assert (pixels(item.outline), pixels(item.food)) == (pixels(outline), pixels(food))
        expected = masks.correction.apply(frames)[food.box][food.mask].mean(axis=0, dtype=float)
        np.testing.assert_allclose(item.spectrum, expected, atol=1e-6)


def test_no_part_of_an_endless_object_is_whole_and_frames_are_let_go():
    masks = Masks(Correction.scaling((30, 4), 1), "reflectance")
    frames = np.full((70, 30, 4), 0.05, np.float32)
    frames[2:60, :10] = frames[18:28, 15:25] = 0.5
    stream, passed = Stream(masks, max_lines=20), []
    for frame in frames:
        passed += stream.feed(frame[None])
        assert len(stream._blocks) <= 21
    assert [(p.outline.left, p.whole) for p in passed] == [
        (0, False),
        (15, True),
        (0, False),
        (0, False),
    ]


def test_food_that_fills_the_picture_has_no_belt():
    food = sausage_reflectance(np.linspace(400, 1000, 40), np.linspace(2, 8, 50))
    scatter = np.random.default_rng(0).uniform(0.6, 1.4, (30, 50, 1))
    ramp = np.linspace(0.3, 1, 30)[:, None, None]
    for values in (food * scatter, food * ramp, 4000 * food * scatter, 3 + food * scatter):
        assert (surveyed(values).kinds == Kind.FOOD).all()


def test_glare_does_not_make_a_belt_of_the_food_around_it():
    values = np.full((30, 30, 8), 0.4)
    values[10:14, 10:14] = 1.6
    assert np.bincount(surveyed(values).kinds.ravel()).tolist() == [0, 0, 884, 16]


@pytest.mark.parametrize(
    ("convert", "quantity"),
    [
        (lambda R: R, None),
        (lambda R: 3000 * R, "counts"),
        (lambda R: 100 * R, "reflectance_percent"),
        (lambda R: -np.log10(R), "absorbance"),
        (lambda R: np.where(R < 0.1, np.nan, R), None),
        (lambda R: np.where(R < 0.1, 0, R), None),
    ],
)
def test_objects_are_found_in_cubes_that_were_corrected_elsewhere(convert, quantity):
    values = convert(Camera(80, 32).reflectance(Scene(80, SLICES), np.arange(80)))
    centres = [outline.centre for outline in surveyed(values, quantity).objects]
    np.testing.assert_allclose(centres, [piece[:2] for piece in SLICES], atol=0.1)


def test_dark_objects_and_lean_beside_fat_are_kept():
    values = np.full((40, 60, 8), 0.04)
    values[5:35, 5:35], values[12:28, 12:28], values[10:20, 45:55] = 0.8, 0.3, 0.17
    found = surveyed(values, "reflectance")
    assert sorted(found.food(outline).n_pixels for outline in found.objects) == [100, 900]


def test_an_empty_belt_holds_nothing():
    _, frames, masks = scanned(Scene(40))
    masks.survey(frames)
    assert segment(frames, masks).objects == []


def test_the_maize_kernel_is_corrected_and_found(shared):
    folder = shared / "data/maize_kernel_cube"
    paths = [next(folder.glob(f"{start}*.hdr")) for start in ("4-22", "dark", "white")]
    scan = open_scan(*paths)
    assert np.isfinite(scan.correction.apply(scan.frames)).all()
    found = segment(scan.frames, masks_for(scan))
    (kernel,) = map(found.food, found.objects)

    counts, dark, white = (
        np.fromfile(path.with_suffix(".raw"), "<u2").reshape(31, 580, 43)[:, 60:560].astype(float)
        for path in paths
    )
    reflectance = ((counts - dark.mean(axis=0)) / (white - dark).mean(axis=0)).transpose(0, 2, 1)
    taken, brightness = found.kinds == Kind.FOOD, reflectance.mean(axis=2)
    assert taken[brightness > 0.45].all()
    assert not taken[brightness < 0.25].any()
    spectrum = mean_spectrum(scan.frames[kernel.box], scan.correction, kernel)
    np.testing.assert_allclose(spectrum[60:560], reflectance[taken].mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("count", [1, 3, 10])
def test_patches_share_an_object_equally(count):
    ring = Region(5, 7, abs(np.hypot(*np.mgrid[-20:21, -20:21]) - 14) < 6)
    parts = list(map(pixels, patches(ring, count)))
    assert len(parts) == count
    assert np.ptp(list(map(len, parts))) <= 1
    assert sum(map(len, parts)) == ring.n_pixels
    assert frozenset().union(*parts) == pixels(ring)


def test_the_square_is_central_and_stays_on_the_food():
    food = Region(10, 20, np.ones((30, 12), bool))
    assert pixels(central_square(food, 4)) == pixels(Region(23, 24, np.ones((4, 4), bool)))
    assert pixels(central_square(food, 20)) == pixels(Region(15, 20, np.ones((20, 12), bool)))
