"""Ocean's text exports: OceanView, SpectraSuite, OOIBase32 and Jaz, single or as a time series."""

import re
from pathlib import Path

import numpy as np

from spectraline_data.formats.assemble import assemble
from spectraline_data.formats.delimited import check_ending
from spectraline_schemas.spectra import Spectra

_PIXELS = re.compile(r"pixel[^:\n]*: *(\d+)", re.IGNORECASE)
_MODE = re.compile(r"transmission|reflection|absorbance|irrad|scope", re.IGNORECASE)
_NO_NUMBER = re.compile(r"-?(?:\xef\xbf\xbd|\xe2\x88\x9e|\?)")
"""How Java writes NaN and infinity: as U+FFFD and U+221E in UTF-8, or as a question mark."""


def read(path: Path) -> Spectra:
    content = path.read_text(encoding="latin-1")
    # The markers' words depend on the language, and a Jaz file's calibration follows the second.
    header, marked, *end = content.split(">>>>>", 2)
    body = _NO_NUMBER.sub("nan", marked.partition("\n")[2])
    body = body.replace(",", " " if "." in body and "\t" not in body else ".")
    rows = [cells for line in body.splitlines() if (cells := line.split())]
    if not rows:
        raise ValueError("it is cut short before its first value")
    if not end:
        check_ending(content)
    settings = {
        name.strip(): value.strip()
        for name, colon, value in (line.partition(":") for line in header.splitlines())
        if colon
    }

    names = rows.pop(0) if rows[0][0].isalpha() else []
    width = len(names or rows[0])
    series = not names and width > 2
    for number, row in enumerate(rows, 1):
        # A series begins each spectrum with a date and a time, or more.
        if len(row) != (len(rows[1]) if series and number > 1 else width):
            raise ValueError(f"row {number} of its data is cut short or has extra cells")
    if series:
        if len(rows) < 2 or len(rows[1]) <= width:
            raise ValueError("its first spectrum is missing or cut short")
        axis, values = np.array(rows[0], float), np.array([r[-width:] for r in rows[1:]], float)
    else:
        table = np.array(rows, float).reshape(-1, width)
        if width < 2:
            raise ValueError("it has wavelengths but no values")
        axis, values = table[:, 0], table[:, -1]

    declared = _PIXELS.search(header)
    if declared and len(axis) < int(declared[1]) and not end:
        raise ValueError(f"it is cut short, with {len(axis):,} of its {int(declared[1]):,} pixels")
    x_mode = settings.get("XAxis mode", "Wavelengths")
    if x_mode.lower().startswith(("pixel", "giga")):
        raise ValueError(f"its axis is in {x_mode}; export it with wavelengths")
    # Only the names that Ocean's programs give to a file tell its mode, and ratios are in percent.
    mode = _MODE.search(f"{path.suffix} {header.partition('\n')[0]}")
    return assemble(
        path,
        axis,
        values,
        x_label="cm-1" if "raman" in x_mode.lower() else f"{x_mode} nm",
        y_label="counts" if names[-1:] == ["S"] else f"{mode[0]} %" if mode else "",
        settings=settings,
    )
