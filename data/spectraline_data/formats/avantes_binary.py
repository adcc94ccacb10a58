"""The binary files of AvaSoft 6, 7 and 8, which hold counts and leave the ratio to the reader."""

import struct
from pathlib import Path

import numpy as np

from spectraline_data.formats.assemble import assemble, check_bands, percent_of_white
from spectraline_schemas.spectra import Floats, Spectra

# AvaSoft 6 and 7 write only float32. By version: where the serial number, the five wavelength
# coefficients, the first and last pixel, and the data begin.
OLD_LAYOUTS = {60: (6, 1, 15, 19), 70: (1, 74, 79, 100)}
OLD_TRAILER = 3
# AvaSoft 8: length, serial number, first and last pixel, integration time in ms, averages.
RECORD = struct.Struct("<I4x10s65xHHf4xI223x")
RECORD_MODE = 5
# The extension tells the mode, except in a renamed file; then the record's own code does.
MODES = {"abs": "absorbance", "trm": "transmittance", "rfl": "reflectance"}
MODE_CODES = {3: "transmittance", 5: "reflectance"}


def read(path: Path) -> Spectra | dict[str, Spectra]:
    data = path.read_bytes()
    return _read_records(path, data) if data.startswith(b"AVS") else _read_floats(path, data)


def _read_floats(path: Path, data: bytes) -> Spectra:
    floats = np.frombuffer(data, "<f4", len(data) // 4).astype(float)
    serial, coefficients, pixels, start = OLD_LAYOUTS[int(floats[0])]
    if len(floats) < start or not np.isfinite(floats[pixels : pixels + 2]).all():
        raise EOFError
    first, last = map(int, floats[pixels : pixels + 2])
    count = check_bands(last - first + 1)
    # Dark and white files state a ratio's mode too, so only the size tells one value from three.
    held, suffix = len(floats) - start - OLD_TRAILER, path.suffix[1:].lower()
    if held >= 3 * count:
        sample, white, dark = floats[start : start + 3 * count].reshape(count, 3).T
        values, label = _ratio(sample, dark, white, MODES.get(suffix, "transmittance"))
        end = start + 3 * count
    elif count <= held < count + 100 and suffix not in MODES:
        values, label, end = floats[start : start + count], "counts", start + count
    else:
        raise EOFError
    letters = floats[serial : serial + 9]
    return assemble(
        path,
        np.polyval(
            floats[coefficients : coefficients + 5][::-1], first + np.arange(count, dtype=float)
        ),
        values,
        x_label="nm",
        y_label=label,
        settings={
            "serial_number": "".join(chr(int(code)) for code in letters if 32 < code < 127),
            "integration_ms": f"{floats[end]:g}",
            "averages": f"{floats[end + 1]:g}",
        },
    )


def _read_records(path: Path, data: bytes) -> dict[str, Spectra]:
    """One record for each spectrometer, numbered from 1."""
    version, records = struct.unpack_from("5sB", data)
    if version not in (b"AVS82", b"AVS84") or not records:
        raise ValueError(f"its version {version.decode('latin-1')!r} is unknown; export it as text")
    start, parts = 6, {}
    for number in range(1, records + 1):
        length, serial, first, last, integration_ms, averages = RECORD.unpack_from(data, start)
        count = check_bands(last - first + 1)
        if not RECORD.size + 16 * count <= length + 10 <= len(data) - start:
            raise EOFError
        arrays = np.frombuffer(data, "<f4", 4 * count, start + RECORD.size).astype(float)
        axis, sample, dark, white = arrays.reshape(4, count)
        mode = MODES.get(path.suffix[1:4].lower())
        if not path.suffix.endswith("8"):
            mode = mode or MODE_CODES.get(data[start + RECORD_MODE])
        values, label = _ratio(sample, dark, white, mode) if mode else (sample, "counts")
        settings = {
            "serial_number": serial.partition(b"\0")[0].decode("latin-1"),
            "integration_ms": f"{integration_ms:g}",
            "averages": str(averages),
        }
        parts[str(number)] = assemble(
            path, axis, values, x_label="nm", y_label=label, settings=settings
        )
        start += length + 10
    return parts


def _ratio(sample: Floats, dark: Floats, white: Floats, mode: str) -> tuple[Floats, str]:
    percent = percent_of_white(sample, dark, white)
    if mode == "absorbance":
        return np.where(percent > 0, -np.log10(percent / 100), np.nan), mode
    return percent, f"{mode} %"
