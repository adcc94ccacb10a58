import numpy as np
import pytest
from PIL import Image

from spectraline_data.formats import read
from spectraline_data.formats.lab import read_lab
from spectraline_data.imaging.extraction import Choice, parse_rectangle, take
from spectraline_data.imaging.scan import open_scan
from spectraline_data.imaging.segment import masks_for, segment
from spectraline_data.imaging.table import Table
from spectraline_schemas.errors import InputError
from tests.support.commands import spectraline
from tests.support.cubes import save_cube

AXIS = np.linspace(900, 1700, 6)


@pytest.fixture
def tray(tmp_path):
    """Two pieces, whose reflectance is 0.3 and 0.5 plus a thousandth of the column."""
    values = np.full((30, 60, 6), 0.04)
    values[6:26, 5:25], values[4:24, 35:55] = 0.3, 0.5
    values += np.arange(60)[:, None] / 1000 * (values > 0.1)
    return save_cube(tmp_path / "tray.hdr", values, AXIS, reflectance_scale_factor="1")


def tabulate(path, names=("tray",), lab=None, group_by=None, **choice):
    scan, table = open_scan(path), Table()
    for name in names:
        table.add(name, scan, take(scan, segment(scan.frames, masks_for(scan)), Choice(**choice)))
    if lab:
        path.with_name("lab.csv").write_text(lab)
    return table.spectra(group_by, read_lab(path.with_name("lab.csv")) if lab else None)


def test_the_table_reads_back_with_its_groups_and_quantity(tray, tmp_path):
    spectraline("extract", tray, "--patches", 2, "-o", tmp_path / "table.csv")
    spectra = read(tmp_path / "table.csv")
    assert spectra.ids == ["tray#1-1", "tray#1-2", "tray#2-1", "tray#2-2"]
    assert spectra.column(spectra.metadata["group"]).tolist() == ["tray#1"] * 2 + ["tray#2"] * 2
    assert spectra.quantity == "reflectance"
    np.testing.assert_allclose(spectra.axis, AXIS)
    np.testing.assert_allclose(spectra.values[:, 0], [0.3145] * 2 + [0.5445] * 2, atol=1e-6)
    assert Image.open(tmp_path / "table.png").width > 500


def test_rectangles_on_one_object_share_its_group(tray):
    rectangles = map(parse_rectangle, ["36,5,3,3", "6,8,5,2", "50,10,1,4", "0,0,2,2"])
    spectra = tabulate(tray, rectangles=list(rectangles))
    assert spectra.columns["group"].tolist() == ["tray#2", "tray#1", "tray#2", "tray#3"]
    np.testing.assert_allclose(spectra.values[:, 0], [0.537, 0.308, 0.55, 0.04], atol=1e-6)
    with pytest.raises(InputError, match="60 wide and 30 high"):
        tabulate(tray, rectangles=[parse_rectangle("50,0,11,5")])
    with pytest.raises(InputError, match="COLUMN,LINE"):
        parse_rectangle("1,2,0,4")


@pytest.mark.parametrize(("mode", "white"), [("L", 1), ("RGB", 255), ("1", 255)])
def test_a_painted_mask_gives_a_spectrum_for_each_patch_of_paint(tray, tmp_path, mode, white):
    paint = np.zeros((30, 60), np.uint8)
    paint[10:12, 10:13] = paint[10:12, 40] = white
    Image.fromarray(paint).convert(mode).save(tmp_path / "tray_mask.png")
    spectra = tabulate(tray, mask=tmp_path / "{}_mask.png")
    np.testing.assert_allclose(spectra.values[:, 0], [0.311, 0.54], atol=1e-6)


def test_the_central_square(tray):
    assert tabulate(tray, square=6).columns["pixels"].tolist() == [36, 36]


def test_a_group_is_what_the_lab_measured(tray):
    names = ["S1", "S1-2"]
    assert tabulate(tray, names).columns["group"].tolist() == ["S1", "S1", "S1-2", "S1-2"]
    assert len(set(tabulate(tray, names, group_by="object").columns["group"])) == 4
    by_cube = tabulate(tray, names, "sample_id,fat,group\nS1-2,20,b\nS1,10,a\n")
    assert by_cube.columns["fat"].tolist() == [10, 10, 20, 20]
    assert by_cube.columns["group"].tolist() == ["S1", "S1", "S1-2", "S1-2"]
    by_object = tabulate(tray, names, "sample_id,fat\nS1#2,5\nS1-2#1,7\n")
    np.testing.assert_array_equal(by_object.columns["fat"], [np.nan, 5, 7, np.nan])
    assert len(set(by_object.columns["group"])) == 4
    both_sides = tabulate(tray, ["S1_a", "S1_b"], "sample_id,fat\nS1,10\n")
    assert set(both_sides.columns["group"]) == {"S1"}


def test_the_picture_never_replaces_the_mask(tray, tmp_path):
    Image.new("L", (60, 30), 255).save(mask := tmp_path / "table.png")
    result = spectraline("extract", tray, "--mask", mask, "-o", tmp_path / "table.csv", status=2)
    assert "one of the inputs" in result.stderr


def test_a_band_that_is_blank_everywhere_leaves_the_others(tray, tmp_path):
    values = open_scan(tray).frames.copy()
    values[..., 5] = np.nan
    blank = save_cube(tmp_path / "blank.hdr", values, AXIS, reflectance_scale_factor="1")
    expected = [[0.3145] * 5 + [np.nan], [0.5445] * 5 + [np.nan]]
    np.testing.assert_allclose(tabulate(blank).values, expected, atol=1e-6)


def test_a_cube_without_wavelengths_is_refused(tray):
    tray.write_text(tray.read_text().replace("wavelength", "remark"))
    with pytest.raises(InputError, match="lists no wavelengths"):
        tabulate(tray)
