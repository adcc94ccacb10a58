import numpy as np
import pytest
import spectral

from spectraline_data.imaging.correction import Correction
from spectraline_data.imaging.objects import Region
from spectraline_data.imaging.scan import find_cubes, open_scan
from spectraline_data.imaging.segment import mean_spectrum
from spectraline_schemas.errors import InputError
from tests.support.cubes import save_cube

AXIS = np.linspace(400, 1000, 12)


@pytest.fixture
def sensor():
    """Dark, white, and counts of a reflectance that is a straight line over the bands."""
    random = np.random.default_rng(0)
    dark = random.uniform(90, 110, (1, 9, 12))
    white = dark + random.uniform(2500, 3000, dark.shape)
    truth = random.uniform(0.2, 0.5, (5, 9, 1)) + np.linspace(0, 0.3, 12)
    return dark, white, dark + truth * (white - dark), truth


@pytest.mark.parametrize("interleave", ["bil", "bip", "bsq"])
@pytest.mark.parametrize("step", [1, -1])
def test_each_column_has_its_own_correction(tmp_path, sensor, interleave, step):
    *cubes, truth = sensor
    dark, white, cube = (
        save_cube(tmp_path / f"{index}.hdr", values[..., ::step], AXIS[::step], interleave)
        for index, values in enumerate(cubes)
    )
    scan = open_scan(cube, dark, white)
    assert scan.quantity == "reflectance"
    np.testing.assert_allclose(scan.correction.apply(scan.frames), truth, atol=1e-6)
    region = Region(1, 2, np.tri(3, 4, dtype=bool))
    mean = mean_spectrum(scan.frames[region.box], scan.correction, region)
    np.testing.assert_allclose(mean, truth[region.box][region.mask].mean(axis=0), atol=1e-6)


def test_dead_and_dim_cells_are_interpolated_and_a_dead_column_is_blind(sensor):
    dark, white, counts, truth = sensor
    white[0, 2, 5] = dark[0, 2, 5]
    white[0, 2, 6] = dark[0, 2, 6] - 3
    white[0, 4, 8] = dark[0, 4, 8] + 600
    white[0, 7] = dark[0, 7]
    correction = Correction.from_references(dark, white, "white")
    assert correction.n_dead == 3
    assert np.flatnonzero(correction.blind).tolist() == [7]
    np.testing.assert_allclose(correction.apply(counts)[:, :7], truth[:, :7], atol=1e-6)
    total = correction.total(counts[:, 2:5], slice(2, 5), np.ones((5, 3), bool))
    np.testing.assert_allclose(total, truth[:, 2:5].sum(axis=(0, 1)), rtol=1e-5)


def test_swapped_saturated_and_misshapen_references_are_refused(tmp_path, sensor):
    dark, white, counts, _ = sensor
    with pytest.raises(InputError, match="swapped"):
        Correction.from_references(white, dark, "white")
    with pytest.raises(InputError, match=r"saturated.*4,095"):
        Correction.from_references(dark, (1.5 * white).clip(0, 4095).astype(np.uint16), "white")
    cube, narrow = (
        save_cube(tmp_path / "a.hdr", counts),
        save_cube(tmp_path / "w.hdr", white[:, 1:]),
    )
    with pytest.raises(InputError, match=r"8 samples.* 9 and 12"):
        open_scan(cube, white=narrow)


def test_references_are_found_beside_the_cube_and_are_no_samples(tmp_path, sensor):
    dark, white, counts, truth = sensor
    for day in ("monday", "tuesday"):
        (folder := tmp_path / day).mkdir()
        for name, values in {"DARKREF_raw": dark, "WHITEREF_raw": white, "raw": counts}.items():
            save_cube(folder / f"{name}.hdr", values, AXIS)
    named = find_cubes([tmp_path], [])
    assert list(named) == ["monday_raw", "tuesday_raw"]
    scan = open_scan(named["monday_raw"])
    np.testing.assert_allclose(scan.correction.apply(scan.frames), truth, atol=1e-6)


def test_spectral_reads_what_we_write(tmp_path, sensor):
    for interleave in ("bil", "bip", "bsq"):
        values = sensor[2].astype(np.float32)
        image = spectral.open_image(
            str(save_cube(tmp_path / "a.hdr", values, AXIS.tolist(), interleave))
        )
        np.testing.assert_array_equal(np.asarray(image.load()), values)
        np.testing.assert_allclose(image.bands.centers, AXIS)


def test_a_data_file_longer_than_its_header_says_is_pointed_out(tmp_path):
    header = save_cube(tmp_path / "a.hdr", np.ones((5, 9, 12), np.uint16), AXIS)
    assert "Warning" not in open_scan(header).describe()
    header.write_text(header.read_text().replace("data type = 12", "data type = 1"))
    assert "1,080 bytes, but its header describes only 540" in open_scan(header).describe()
