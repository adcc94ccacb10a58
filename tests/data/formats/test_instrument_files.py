"""Real files from instruments, against answers decoded by other means."""

import csv
import shutil

import numpy as np
import pytest

from spectraline_data.formats import read
from spectraline_data.formats.reading import read_parts
from spectraline_schemas.errors import InputError
from tests.support.commands import SHARED

FOLDER = SHARED / "formats"
ANSWERS = FOLDER / "expected.csv"
EXPECTED = list(csv.DictReader(ANSWERS.read_text().splitlines())) if ANSWERS.exists() else []
QUANTITIES = {
    "transmittance %": "transmittance_percent",
    "reflectance %": "reflectance_percent",
    "transmittance;": "transmittance",
    "reflectance (block": "reflectance",
    "absorbance": "absorbance",
    "irradiance": "irradiance",
    "Kubelka": "kubelka_munk",
    "counts": "counts",
}
BARE_NUMBERS = ("BB_PF21_4.txt", "30849.csv", "oo-spectrum.pi")
"""Two columns that state neither their quantity nor their length."""

every_file = pytest.mark.parametrize("row", EXPECTED, ids=lambda row: row["file"])


@every_file
def test_the_right_answer(row):
    parts = list(read_parts(FOLDER / row["file"]).values())
    spectra = parts[0]
    first, last = float(row["first_axis"]), float(row["last_axis"])
    assert sum(map(len, parts)) == int(row["spectra"])
    assert spectra.values.shape[1] == int(row["points"])
    assert spectra.axis[[0, -1]] == pytest.approx(sorted([first, last]), rel=1e-5)
    value = spectra.values[0, 0 if first < last else -1]
    assert value == pytest.approx(float(row["first_value"]), rel=1e-5)
    assert spectra.unit == ("cm-1" if "cm-1" in row["quantity"] else "nm")
    if not row["file"].endswith(BARE_NUMBERS):
        stated = (name for words, name in QUANTITIES.items() if row["quantity"].startswith(words))
        assert spectra.quantity == next(stated, None)


@pytest.mark.parametrize(
    ("binary", "export"),
    [
        ("procspec/BB_PF21_4.ProcSpec", "ocean_text/BB_PF21_4.txt"),
        ("avantes_binary/NEW0601.TRM", "avantes_text/NEW0601.ttt"),
        ("avantes_binary/J_PIR_AVRIL2016_0001.TRM", "avantes_text/J_PIR_AVRIL2016_0001.ttt"),
        ("avantes_binary/feather.RFL8", "avantes_text/feather_1.TXT"),
        ("avantes_binary/30849.RFL8", "avantes_text/30849.csv"),
    ],
)
def test_a_binary_matches_its_vendors_export(shared, binary, export):
    ours, theirs = read(FOLDER / binary), read(FOLDER / export)
    np.testing.assert_allclose(ours.axis, theirs.axis, atol=0.006)
    exported = theirs.values != 0  # AvaSoft writes 0 where white is below dark.
    np.testing.assert_allclose(ours.values[exported], theirs.values[exported], 1e-4, 1e-3)


@pytest.mark.filterwarnings("ignore:Due to '_pack_':DeprecationWarning")
@pytest.mark.parametrize("name", ["OceanOptics.spc", "nir.spc", "Ft-ir.spc"])
def test_spc_matches_another_reader(shared, name):
    from spc_io.low_level import SpcRaw

    with (FOLDER / "spc" / name).open("rb") as file:
        theirs = np.array([sub.yarray for sub in SpcRaw.from_bytes_io(file).subs])
    ours = read(FOLDER / "spc" / name).values
    np.testing.assert_allclose(ours, theirs[:, ::-1] if name == "Ft-ir.spc" else theirs)


@every_file
def test_a_truncated_file_is_refused_by_name(row, tmp_path):
    source = FOLDER / row["file"]
    if source.name in BARE_NUMBERS:
        pytest.skip("nothing in it tells its length")
    if source.suffix == ".hdr":
        shutil.copy(source, tmp_path)
        [source] = (path for path in source.parent.glob(f"{source.stem}.*") if path != source)
    data = source.read_bytes()
    for share in 0.01, 0.34, 0.5, 0.9:
        if source.suffix == ".JazIrrad" and share > 0.7:
            continue  # Only its calibration would be lost.
        cut = data[: int(len(data) * share)].rstrip()
        (tmp_path / source.name).write_bytes(cut)
        with pytest.raises(InputError, match=source.stem):
            read(tmp_path / source.name)
