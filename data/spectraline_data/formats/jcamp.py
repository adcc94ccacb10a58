"""JCAMP-DX, plain or compressed (McDonald and Wilks, 1988, doi:10.1366/0003702884428734)."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from spectraline_data.formats.assemble import assemble, check_bands, sample_name
from spectraline_data.formats.stack import stack
from spectraline_schemas.limits import MAX_BANDS
from spectraline_schemas.spectra import Spectra

# A letter stands for the sign and first digit of a value, a difference, or a count of repeats.
SQUEEZED = dict(zip("ihgfedcba@ABCDEFGHI", map(str, range(-9, 10)), strict=True))
DIFFERENCES = dict(zip("rqponmlkj%JKLMNOPQR", map(str, range(-9, 10)), strict=True))
REPEATS = dict(zip("STUVWXYZs", "123456789", strict=True))
SETTINGS = ("TITLE", "DATATYPE", "ORIGIN", "DATE", "SPECTROMETERDATASYSTEM", "RESOLUTION")

_TOKEN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[Ee][+-]\d+)?|[@%A-Za-s]\d*\.?\d*|[^\s,;]")
_UNSIGNED_EXPONENTS = re.compile(r"\d\.\d+[Ee]\d")
_OTHER_AXES = re.compile(r"hz|ppm|m/z|second|minute", re.IGNORECASE)
_OTHER_TYPES = re.compile(r"mass|nmr|chromato|titration|interferogram", re.IGNORECASE)
_OCEAN_ROLE = re.compile(r"SPECTRASUITE.*(DARK|REFERENCE) SPECTRUM")
_MAX_POINTS_PER_BYTE = 20

type Block = dict[str, str]


def read(path: Path) -> Spectra | dict[str, Spectra]:
    content = re.sub(r"\$\$.*", "", path.read_text(encoding="latin-1"))
    blocks = [block for block in _blocks(content) if block.keys() & {"XYDATA", "XYPOINTS"}]
    if not blocks:
        raise ValueError("it has no XYDATA or XYPOINTS; export the spectrum in one of those forms")
    try:
        claimed = sum(_field(block, "NPOINTS") for block in blocks)
        if claimed > MAX_BANDS + _MAX_POINTS_PER_BYTE * len(content):
            raise ValueError(f"it claims {claimed:,.0f} points, more than it could hold")
        parts = [_spectrum(path, block) for block in blocks]
    except KeyError as error:
        raise ValueError(f"it lacks ##{error.args[0]}") from None
    if len(parts) == 1:
        return parts[0]

    name = sample_name(path)
    roles = [_OCEAN_ROLE.search(block["TITLE"]) for block in blocks]
    if any(roles):  # Ocean labels the counts of sample, dark and white as their ratio.
        parts = [
            replace(part, ids=[f"{name}_{role[1].lower()}" if role else name], quantity="counts")
            for part, role in zip(parts, roles, strict=True)
        ]
    else:
        parts = [replace(part, ids=[f"{name}_{n}"]) for n, part in enumerate(parts, 1)]
    if len({(part.axis.tobytes(), part.unit, part.quantity) for part in parts}) > 1:
        return {str(number): part for number, part in enumerate(parts, 1)}
    return replace(stack(parts, str(path)), metadata=parts[0].metadata)


def _blocks(content: str) -> Iterator[Block]:
    """Each block's fields, by label without spaces or punctuation. A link block holds others."""
    open_blocks: list[Block] = []
    for record in re.split(r"(?m)^[ \tï»¿]*##", content)[1:]:
        label, _, value = record.partition("=")
        label = re.sub(r"[\s/_-]", "", label).upper()
        if label == "END":
            yield open_blocks.pop() if open_blocks else {}
            continue
        if not open_blocks or (label == "TITLE" and open_blocks[-1]["TITLE"] != "\0"):
            open_blocks.append({"TITLE": "\0"})
        open_blocks[-1][label] = value.strip()
    if open_blocks:
        raise ValueError("it is cut short before its ##END")


def _field(block: Block, label: str, default: float | None = None) -> float:
    if default is not None and not block.get(label):
        return default
    return float(block[label].partition("\n")[0].replace(",", "."))


def _spectrum(path: Path, block: Block) -> Spectra:
    count = check_bands(int(_field(block, "NPOINTS")))
    if _OTHER_AXES.search(x_label := block.get("XUNITS", "")):
        raise ValueError(f"its axis is in {x_label}; only wavelengths and wavenumbers are read")
    if _OTHER_TYPES.search(kind := block.get("DATATYPE", "")):
        raise ValueError(f"its data type is {kind:.40}; only optical spectra are read")
    form, _, table = block.get("XYDATA", block.get("XYPOINTS", "")).partition("\n")
    if "++" in form:
        if "." not in table and "," in block["FIRSTX"]:
            table = table.replace(",", ".")
        axis = np.linspace(_field(block, "FIRSTX"), _field(block, "LASTX"), count)
        values = np.array(ordinates(table, count))
    else:
        numbers = re.findall(r"[^\s,;]+", table)
        if len(numbers) != 2 * count:  # With decimal commas, a space follows each separator.
            numbers = re.findall(r"[^\s;]+", re.sub(r",(?=\s)", "", table).replace(",", "."))
        pairs = np.array(["nan" if number == "?" else number for number in numbers], float)
        axis, values = pairs[::2] * _field(block, "XFACTOR", 1), pairs[1::2]
    if len(values) != count:
        raise ValueError(f"it holds {len(values):,} points where ##NPOINTS says {count:,}")
    if "++" not in form:  # Curves that were traced from paper can list a position twice.
        axis, band, repeats = np.unique(axis, return_inverse=True, return_counts=True)
        values = np.bincount(band, values) / repeats
    return assemble(
        path,
        axis,
        values * _field(block, "YFACTOR", 1),
        x_label=x_label,
        y_label=re.sub("^A$", "absorbance", block.get("YUNITS", "")),  # PerkinElmer's word.
        settings={label.lower(): block[label] for label in SETTINGS if block.get(label)},
    )


def ordinates(table: str, limit: int) -> list[float]:
    """The y values of an (X++(Y..Y)) table, which may hold no more than `limit`."""
    if _UNSIGNED_EXPONENTS.search(table) and not re.search(r"[@%A-DF-Za-df-s]", table):
        table = re.sub(r"[Ee](?=\d)", "E+", table)
    values: list[float] = []
    step: float | None = None
    lines = [tokens[1:] for line in table.splitlines() if (tokens := _TOKEN.findall(line))]
    for number, tokens in enumerate(lines, 1):
        # After a line that ends in a difference, the next repeats its last value as a check.
        checked = values.pop() if step is not None and tokens else None
        start = len(values)
        for token in tokens:
            letter, digits = token[0], token[1:]
            if letter in DIFFERENCES and len(values) > start:
                step = float(DIFFERENCES[letter] + digits)
                values.append(values[-1] + step)
            elif letter in REPEATS and len(values) > start:
                for _ in range(min(int(REPEATS[letter] + digits[:9]) - 1, limit + 1 - len(values))):
                    values.append(values[-1] + (step or 0))
            else:
                step = None
                values.append(
                    math.nan if token == "?" else float(SQUEEZED.get(letter, letter) + digits)
                )
        if checked is not None:
            # Some programs close the table with a check of zero.
            if not math.isclose(values[start], checked, abs_tol=1e-6) and number < len(lines):
                raise ValueError(f"line {number} of its data fails the check of the line before")
            values[start] = checked
    return values
