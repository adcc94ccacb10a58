"""AvaSoft's text exports, whose columns differ by version and mode."""

import re
from pathlib import Path

import numpy as np

from spectraline_data.formats.assemble import assemble
from spectraline_schemas.spectra import Spectra

_HEADINGS = re.compile(r"^ *(Wave *;.*)\n(\[nm\].*)\n", re.MULTILINE)
_RAW = ("wave", "dark", "ref", "reference", "sample")


def read(path: Path) -> Spectra:
    content = path.read_text(encoding="latin-1").replace("\0", "")
    if not (headings := _HEADINGS.search(content)) or not content.rstrip(" ").endswith("\n"):
        raise ValueError("it stops in the middle of a line, so it is cut short")
    names, units = ([cell.strip() for cell in line.split(";")] for line in headings.groups())
    body = content[headings.end() :].replace(",", ".")
    rows = [line.split(";") for line in body.splitlines() if line.strip()]
    if len(units) != len(names) or any(len(row) != len(names) for row in rows):
        raise ValueError(f"not every row has its {len(names)} cells")
    table = np.array(rows, float).reshape(-1, len(names))

    results = [place for place, name in enumerate(names) if name.lower() not in _RAW]
    samples = [place for place, name in enumerate(names) if name.lower() == "sample"]
    column = (results or samples or [-1])[-1]
    lines = content[: headings.start()].splitlines()
    fields = (line.partition(":") for line in lines)
    return assemble(
        path,
        table[:, 0],
        table[:, column],
        x_label="nm",
        y_label=f"{names[column]} {units[column]}",
        settings={name.strip(): value.strip() for name, colon, value in fields if colon},
    )
