"""Our own parsers, on files written here from each format's description, whole and damaged."""

import contextlib
import io
import itertools
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from spectraline_data.formats import read
from spectraline_data.formats.envi import open_cube
from spectraline_data.formats.jcamp import ordinates
from spectraline_schemas.errors import InputError

AXIS = np.arange(900.0, 912)
VALUES = np.array([5, 5, 5, 7, 9, 11, 11, -300, 0, 1, 64, 20.0])


def letter(number, positive, negative):
    digits = str(abs(number))
    return (positive if number >= 0 else negative)[int(digits[0])] + digits[1:]


def compressed(values, per_line, differences):
    """JCAMP's SQZ or DIF form, with DUP counts."""
    lines = []
    for start in range(0, len(values), per_line):
        run = values[max(0, start - differences) : start + per_line]
        tokens = [letter(value, "@ABCDEFGHI", "@abcdefghi") for value in run]
        if differences:
            tokens[1:] = [letter(step, "%JKLMNOPQR", "%jklmnopqr") for step in np.diff(run)]
        groups = [(token, len(list(same))) for token, same in itertools.groupby(tokens)]
        lines.append(
            f"{start} " + "".join(t + letter(n, " STUVWXYZs", "") * (n > 1) for t, n in groups)
        )
    return "\n".join(lines)


def jcamp(table=None, points=12):
    table = table or compressed(VALUES.astype(int).tolist(), 5, differences=True)
    fields = f"##XUNITS=NANOMETERS\n##FIRSTX=900\n##LAST X=911\n##NPOINTS={points}"
    return f"##TITLE=a\n{fields}\n##XYDATA=(X++(Y..Y))\n{table}\n##END=".encode()


def spc(order="<", dtype="f4", listed=False):
    exponent = {"f4": -128, "i4": 12, "i2": 10}[dtype]
    flags = (dtype == "i2") | 0x80 * listed
    version = 0x4B if order == "<" else 0x4C
    header = struct.pack(order + "BBxbI2dI2B", flags, version, exponent, 12, 900, 911, 1, 3, 2)
    scale = 1 if dtype == "f4" else 2 ** (8 * int(dtype[1]) - exponent)
    axis = AXIS.astype(order + "f4").tobytes() * listed
    return (
        header.ljust(512, b"\0")
        + axis
        + bytes(32)
        + (VALUES * scale).astype(order + dtype).tobytes()
    )


def avasoft(version):
    coefficients, pixels, start = {60: (1, 15, 19), 70: (74, 79, 100)}[version]
    header = np.zeros(start)
    header[0], header[coefficients : coefficients + 2] = version, (897, 1)
    header[pixels : pixels + 2] = 3, 14
    triples = np.c_[VALUES + 10, np.full(12, 110), np.full(12, 10)]
    return np.r_[header, triples.ravel(), 1, 1, 0].astype("<f4").tobytes()


def avasoft8():
    record = bytearray(322)
    struct.pack_into("<IxB", record, 0, 322 + 16 * 12, 5)
    struct.pack_into("<2H", record, 83, 3, 14)
    arrays = np.array([AXIS, VALUES + 10, np.full(12, 10), np.full(12, 110)], "<f4")
    return b"AVS82\1" + record + arrays.tobytes() + bytes(10)


def lines(template):
    return "".join(template.format(*pair) for pair in zip(AXIS, VALUES, strict=True))


def ocean(body):
    return f"Number of Pixels: 12\n>>>>>Begin<<<<<\n{body}".encode()


def procspec():
    axis, values = lines("<double>{0}</double>"), lines("<double>{1}</double>")
    xml = (
        f"<a><sourceSpectra><b>\x01é<channelWavelengths>{axis}</channelWavelengths></b>"
        f"</sourceSpectra><processedPixels/><processedPixels>{values}</processedPixels></a>"
    )
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("ps_1.xml"), xml.encode("cp1252"))
    return stream.getvalue()


def matlab(**options):
    variables = {"scans": {"wl": AXIS, "spectra": np.c_[VALUES, VALUES]}, "fat": [1, 2.5]}
    savemat(stream := io.BytesIO(), variables, **options)
    return stream.getvalue()


FILES = {
    "a.jdx": jcamp(),
    "plain.jdx": jcamp("900 5 5,5+7+9 1.1E+01\n906 11-300 0 1 64 20"),
    "floats.spc": spc(),
    "fixed.spc": spc(dtype="i4", listed=True),
    "big-endian.spc": spc(">", "i2"),
    "six.TRM": avasoft(60),
    "seven.TRM": avasoft(70),
    "a.RFL8": avasoft8(),
    "a.ttt": f"\nWave ;Sample;Transmittance\n[nm];[counts];[%]\n{lines('{};1;{}\n')}".encode(),
    "a.tit": (
        "\nWave ,Dark,Sample,Irradiance,Photon Counts\n[nm],[counts],[counts],[uW],[uMol]\n"
        + lines("{},1,2,{},3\n")
    ).encode(),
    "mac.txt": f"\rWave;Sample;Dark\r[nm];[counts];[counts]\r{lines('{};{};1\r')}".encode(),
    "resaved.txt": (
        f"Wave\tSample\tDark\tReflectance\n[nm]\t[counts]\t[counts]\t[%]\n\n"
        f"{lines('{}\t1\t2\t{}\n')}"
    ).encode(),
    "scope.txt": f"\nWave;Sample;Scope\n[nm];[counts]\n\n{lines('{};{}\n')}".encode(),
    "less-dark.txt": (
        f"\nWave;Sample;Scope Corrected for Dark\n[nm];[counts]\n{lines('{};1;{}\n')}"
    ).encode(),
    "padded.txt": f"\nWave;Sample;Dark;\n[nm];[counts];[counts];\n{lines('{};{};1;\n')}".encode(),
    "ram.txt": f"\nWave;Dark;Reference;Samples\n[nm]\n;;;0;9\n{lines('{};1;2;{};3\n')}".encode(),
    "commas.txt": ocean(lines("{},{}\n")),
    "twice.jdx": (
        f"##TITLE=a\n##NPOINTS=14\n##XYPOINTS=(XY..XY)\n900,4;900,6\n{lines('{},{}\n')}##END="
    ).encode(),
    "ocean.txt": ocean(lines("{:.2f}\t{:.2f}\r\n").replace(".", ",")),
    "series.txt": ocean(
        lines("\t{0}") + "\n2026-01-01 10:00:00\t1767261600" + lines("\t{1}") + "\n"
    ),
    "a.jaz": ocean("W\tD\tS\tP\n" + lines("{}\t1\t2\t{}\n") + ">>>>>End<<<<<\n1,5\n"),
    "a.ProcSpec": procspec(),
    "a.mat": matlab(),
    "packed.mat": matlab(do_compression=True),
    "wide.csv": f"id,fat{lines(',{0}')}\na,1{lines(',{1}')}\n".encode(),
    "pairs.csv": lines("{},{}\n").encode(),
}
HEADER = (
    "ENVI\nlines = 2\nsamples = 3\nbands = 4\ndata type = 12\nwavelength = {400,410,\n420,430}\n"
)


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_spectrum(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    spectra = read(tmp_path / name)
    np.testing.assert_allclose([spectra.axis, spectra.values[0]], [AXIS, VALUES])


def test_an_spc_file_may_name_its_own_units_and_overstate_its_log(tmp_path):
    data = bytearray(spc())
    data[0], data[28:30] = 0x20, bytes(2)
    struct.pack_into("<30sI", data, 218, b"Wavenumber\0Reflectance (%)", len(data))
    (tmp_path / "a.spc").write_bytes(data + struct.pack("<I60x", 4096))
    spectra = read(tmp_path / "a.spc")
    assert (spectra.unit, spectra.quantity) == ("cm-1", "reflectance_percent")
    np.testing.assert_array_equal(spectra.values, [VALUES])


def test_where_ocean_has_no_number_there_is_a_gap(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(ocean("1\t\ufffd\n2\t-∞\n" + lines("{}\t{}\n")))
    np.testing.assert_array_equal(read(path).values, [[np.nan, np.nan, *VALUES]])


@given(
    st.lists(st.integers(-3, 3) | st.integers(-(10**7), 10**7), min_size=1, max_size=60),
    st.integers(2, 30),
    st.booleans(),
)
def test_jcamp_compression_is_undone(values, per_line, differences):
    assert ordinates(compressed(values, per_line, differences), len(values)) == values


@pytest.mark.parametrize(
    "name", [name for name in FILES if name[-3:] not in ("csv", "txt", "ttt", "tit", "jaz", "mat")]
)
def test_a_file_cut_anywhere_is_refused(tmp_path, name):
    for length in range(0, len(FILES[name]) - 1, 7):
        (tmp_path / name).write_bytes(FILES[name][:length])
        with pytest.raises(InputError, match=name):
            read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *[
            (f"a.{suffix}", "wide.csv")
            for suffix in ("spc", "xlsx", "mat", "jdx", "parquet", "hdr")
        ],
        *[("a.csv", name) for name in ("floats.spc", "a.ProcSpec", "a.mat", "a.RFL8")],
        ("a.xlsx", "a.ProcSpec"),
        ("a.TRM", "floats.spc"),
    ],
)
def test_a_mislabelled_file_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(FILES[content])
    with pytest.raises(InputError, match=name):
        read(tmp_path / name)


@contextlib.contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def patched(content, offset, replacement):
    return content[:offset] + replacement + content[offset + len(replacement) :]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jdx", jcamp("900 As999999999", 2_000_000_000)),
        ("a.jdx", jcamp("900 As999999999")),
        ("a.spc", patched(spc(), 4, b"\xff" * 4)),
        ("a.spc", patched(patched(spc(), 0, b"\4"), 24, b"\xff" * 4)),
        ("a.TRM", patched(avasoft(70), 320, struct.pack("<f", 2e9))),
        ("a.mat", patched(matlab(), 160, struct.pack("<2I", 50_000, 50_000))),
        ("a.0", b"\n\n\xfe\xfe" + struct.pack("<d3i3i", 1, 24, 1, 1, 0, 1 << 28, 36)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_header_cannot_claim_more_than_the_file_holds(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with little_memory(), pytest.raises(InputError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("offset", "replacement"),
    [(145, b"\x08"), (154, b"\1"), (125, b"\2")],
    ids=["no imaginary part", "no shape", "another version"],
)
def test_matlab_damage_that_scipy_does_not_survive_is_refused(tmp_path, offset, replacement):
    savemat(stream := io.BytesIO(), {"note": "x", "X": [VALUES], "wavelengths": AXIS})
    (tmp_path / "a.mat").write_bytes(patched(stream.getvalue(), offset, replacement))
    with pytest.raises(InputError, match=r"a\.mat"):
        read(tmp_path / "a.mat")


@settings(max_examples=600)
@given(
    st.sampled_from([*FILES, "cube.hdr"]),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=4)), max_size=3),
    st.booleans(),
)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, name, edits, in_place):
    content = FILES.get(name, HEADER.encode())
    for share, removed, added in edits:
        at = int(share * len(content))
        content = content[:at] + added + content[at + (len(added) if in_place else removed) :]
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(content)
    path.with_name("cube.raw").write_bytes(bytes(48))
    try:
        spectra = read(path)
    except InputError as error:
        assert path.stem in str(error)
    else:
        assert spectra.values.shape == (len(spectra.ids), len(spectra.axis))
        assert (np.diff(spectra.axis) > 0).all()


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
@pytest.mark.parametrize("order", ["little", "big"])
def test_a_cube_matches_what_another_library_wrote(tmp_path, interleave, order):
    from spectral.io import envi

    cube = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    fields = {"wavelength": [0.9, 0.8, 0.7, 0.6], "wavelength units": "Micrometers"}
    path = tmp_path / "cube.hdr"
    envi.save_image(str(path), cube, interleave=interleave, byteorder=order, metadata=fields)
    np.testing.assert_array_equal(open_cube(path).values, cube[..., ::-1])
    spectra = read(tmp_path)
    assert spectra.axis.tolist() == [600, 700, 800, 900]
    np.testing.assert_array_equal(spectra.values, cube[..., ::-1].reshape(6, 4))


def test_a_short_cube_is_refused_with_both_sizes(tmp_path):
    (tmp_path / "cube.hdr").write_text(HEADER)
    (tmp_path / "cube.raw").write_bytes(bytes(40))
    with pytest.raises(InputError, match=r"40 bytes, but cube\.hdr describes 48"):
        open_cube(tmp_path / "cube.raw")
