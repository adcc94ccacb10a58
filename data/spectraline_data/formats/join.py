"""Give spectra their lab values, and gather the replicates of each sample."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_data.formats.cells import folded, text
from spectraline_data.formats.lab import LabSheet
from spectraline_data.formats.labels import id_rank
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Spectra

# What people and instruments add to a sample's name: `_2`, `-b`, ` (3)`, `_rep1`, and
# `_Reflection__0__18-51-43` or `_1511108U1` with the mode, the time or a serial number.
_REPLICATE = re.compile(
    r"[ _.(#-]+(?:[a-z]|[a-z]*\d[a-z\d]*|rep(?:licate)?|scan|master"
    r"|reflect(?:ion|ance)|transmi(?:ssion|ttance)|absorbance)\)?$|(?<=\d)[a-z]$"
)
_EXTENSION = re.compile(
    r"\.(txt|[ct]sv|dat|as[cd]|dpt|sp[ac]?|xlsx?|mat|hdr|raw|j?dx|jcm"
    r"|procspec|jaz|transmission|trm|abs|roh|irr|t[atri]t|[a-z]{3}8)$"
)


def join_lab(spectra: Spectra, lab: LabSheet, folders: Sequence[str] = ()) -> Spectra:
    """Add the sheet's columns. A spectrum without a row gets gaps, and every such name is noted.

    `folders` names each spectrum's folder, which may be named after its sample.
    """
    keys = list(map(_key, lab.ids))
    first_rows = {key: row for row, key in reversed(list(enumerate(keys)))}
    index = _aliases(first_rows) | first_rows
    # Beside a lab's S1 and S1-2, a spectrum S1-3 is another sample and no replicate of S1.
    families = {shorter for key in first_rows for shorter in _shortened(_EXTENSION.sub("", key))}

    def match(name: str, folder: str) -> int:
        for whole in filter(None, map(_key, (name, folder and name.rpartition("/")[2], folder))):
            bare = _EXTENSION.sub("", whole)
            for key in whole, bare, *(key for key in _shortened(whole) if key not in families):
                if (row := index.get(key, index.get(_without_zeros(key)))) is not None:
                    return row
        return -1

    names = spectra.ids
    # The lab may have measured what a column names: each egg, not each of its scans.
    shared = (name for name in spectra.columns if folded(name) == folded(lab.id_heading))
    group = next(shared, spectra.metadata.get("group"))
    if group and not any(_key(name) in index for name in names):
        names = spectra.labels(group).tolist()
    rows = np.array(list(map(match, names, folders or [""] * len(names), strict=True)))
    if (rows < 0).all():
        raise InputError(
            f"No sample id in {lab.source} ({', '.join(lab.ids[:3])}, ...) matches a spectrum in "
            f"{spectra.source} ({', '.join(spectra.ids[:3])}, ...). Name the spectra as the lab "
            "does, and head its column of ids `sample_id`."
        )
    used = set(rows.tolist())
    for row, key in enumerate(keys):
        if (first := first_rows[key]) != row and first in used:
            _check_repeat(lab, first, row)

    notes = [*spectra.metadata.get("notes", ()), *lab.notes]
    if lonely := [name for name, row in zip(spectra.ids, rows, strict=True) if row < 0]:
        notes.append(f"Spectra with no row in {lab.source} ({len(lonely):,}): {', '.join(lonely)}")
    if unused := [lab.ids[row] for row in sorted(set(first_rows.values()) - used)]:
        notes.append(
            f"Rows of {lab.source} with no spectrum ({len(unused):,}): {', '.join(unused)}"
        )
    headings = set(map(folded, lab.columns))
    if replaced := [name for name in spectra.columns if folded(name) in headings]:
        notes.append(f"Took {', '.join(replaced)} from {lab.source}, not from {spectra.source}.")
    columns = {name: values for name, values in spectra.columns.items() if name not in replaced}
    for name, values in lab.columns.items():
        columns[name] = np.append(values, [gap_of(values)])[rows]
    samples = [lab.ids[r] if r >= 0 else name for name, r in zip(names, rows, strict=True)]
    metadata = {**spectra.metadata, "notes": notes}
    if samples != list(spectra.ids):
        own = lab.id_heading if id_rank(lab.id_heading) is None else ""
        taken = set(map(folded, columns))
        free = next((name for name in (own, "sample") if name and folded(name) not in taken), None)
        metadata["group"] = heading = (names is not spectra.ids and group) or free or "lab_sample"
        columns = columns | {heading: np.array(samples, object)}
    return replace(spectra, columns=columns, metadata=metadata)


def average_replicates(spectra: Spectra) -> Spectra:
    """One mean spectrum for each lab sample or, without a lab sheet, for each id."""
    metadata, columns = dict(spectra.metadata), dict(spectra.columns)
    names = spectra.ids
    if group := metadata.pop("group", None):
        names = [label or name for label, name in zip(spectra.labels(group), names, strict=True)]
        del columns[spectra.heading(group) or group]
    members: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        members.setdefault(name, []).append(row)
    if len(members) == len(spectra):
        note = "Nothing to average: replicates share an id, or a row of the lab sheet."
        metadata["notes"] = [*metadata.get("notes", ()), note]
    if unequal := [
        name
        for name, column in columns.items()
        if any(len(set(map(text, column[rows])) - {""}) > 1 for rows in members.values())
    ]:
        note = (
            f"Rows that were averaged as one sample differ in {', '.join(unequal)}. Numbers got "
            "their mean, and labels were left empty; check that they are replicates."
        )
        metadata["notes"] = [*metadata.get("notes", ()), note]
    return replace(
        spectra,
        ids=list(members),
        values=np.array([spectra.values[rows].mean(axis=0) for rows in members.values()]),
        columns={
            name: np.array([_common(column[rows]) for rows in members.values()], column.dtype)
            for name, column in columns.items()
        },
        metadata=metadata,
    )


def gap_of(column: NDArray[Any]) -> Any:
    return "" if column.dtype == object else np.nan


def _common(values: NDArray[Any]) -> Any:
    """The mean of replicates' numbers, or the label on which they agree."""
    known = [value for value in values.tolist() if text(value)]
    if len(set(known)) == 1:
        return known[0]
    return np.mean(known) if known and values.dtype != object else gap_of(values)


def _key(name: str) -> str:
    return folded(name).replace("\\", "/")


def _shortened(key: str) -> Iterator[str]:
    """A name without its last suffix, without its last two, and so on."""
    key = key[:256]
    while (shorter := _REPLICATE.sub("", key, count=1)) and shorter != key:
        yield (key := shorter)


def _without_zeros(key: str) -> str:
    """Spreadsheets turn the id 007 into 7."""
    return (key.lstrip("0") or "0") if key.isdecimal() else key


def _aliases(rows: dict[str, int]) -> dict[str, int]:
    """Ids without a file's extension or leading zeros, where only one id is left so."""
    found: dict[str, list[int]] = {}
    for key, row in rows.items():
        found.setdefault(_without_zeros(_EXTENSION.sub("", key)), []).append(row)
    return {alias: rows[0] for alias, rows in found.items() if len(rows) == 1}


def _check_repeat(lab: LabSheet, first: int, again: int) -> None:
    for heading, column in lab.columns.items():
        values: Sequence[str] = text(column[first]), text(column[again])
        if values[0] != values[1]:
            raise InputError(
                f"{lab.source} lists {lab.ids[first]} twice, with {heading} {values[0]!r} and "
                f"{values[1]!r}. Keep one row for each sample."
            )
