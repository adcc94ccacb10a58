"""AvaSoft's text exports, whose columns differ by version and mode."""

import re
from pathlib import Path

import numpy as np

from spectraline_data.formats.assemble import assemble
from spectraline_schemas.spectra import Spectra

_HEADINGS = re.compile(r"^ *(Wave\s*([;,]).*)\n(\[nm\].*)\n", re.MULTILINE)
_RAW = ("wave", "dark", "ref", "reference", "sample")


def read(path: Path) -> Spectra:
    content = path.read_text(encoding="latin-1").replace("\0", "")
    if not (headings := _HEADINGS.search(content)) or not content.rstrip(" ").endswith("\n"):
        raise ValueError(
            "it stops in the middle of a line; copy it again or, if it is whole, end the line"
        )
    fields = (line.partition(":") for line in content[: headings.start()].splitlines())
    settings = {name.strip(): value.strip() for name, colon, value in fields if colon}
    separator = headings[2]
    names, units = (
        [cell.strip() for cell in line.split(separator)] for line in headings.group(1, 3)
    )
    body = content[headings.end() :].replace(separator, ";").replace(",", ".")
    rows = [line.rstrip("; \t").split(";") for line in body.splitlines() if line.strip()]

    if names[-1] == "Samples":  # A series stored to RAM. Its first row holds the times.
        rows, columns = rows[1:], slice(len(names) - 1, None)
        width = len(rows[0]) if rows else len(names)
        label = f"{settings.get('Measurement mode', '')} {settings.get('Units', '')}"
    else:
        # In the scope modes the last heading lacks its unit, and may lack its column too.
        names = names[: max(len(rows[0]) if rows else 0, len(list(filter(None, units))))]
        results = [place for place, name in enumerate(names) if name.lower() not in _RAW]
        samples = [place for place, name in enumerate(names) if name.lower() == "sample"]
        place = (results or samples or [len(names) - 1])[0]
        width, columns = len(names), slice(place, place + 1)
        label = " ".join([names[place], *units[place : place + 1]])
    if width < 2 or any(len(row) != width for row in rows):
        raise ValueError(f"not every row has its {max(width, 2)} cells")
    table = np.array(rows, float).reshape(-1, width)
    values = table[:, columns].T
    return assemble(path, table[:, 0], values, x_label="nm", y_label=label, settings=settings)
