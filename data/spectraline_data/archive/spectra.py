"""An archive as the data to train or validate on."""

import os
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spectraline_data.archive.blocks import Block, blocks, chosen
from spectraline_data.archive.reader import Archive, open_archive
from spectraline_data.formats.cells import text
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import Quantity, Spectra

SMALL_VALUES = 1 << 25
"""From more than this, only the spectra that have lab values are taken, if any have."""
MAX_VALUES = 1 << 29

_HAS_LAB = "EXISTS (FROM lab WHERE lab.stream = items.stream AND lab.sequence = items.sequence)"
_SOUND = "coalesce(status, '') NOT IN ('saturated', 'invalid')"
_CORRECTED = """reference IN (
    SELECT reference FROM "references" WHERE dark IS NOT NULL AND white IS NOT NULL)"""


def read_spectra(folder: str | os.PathLike[str], where: str | None = None) -> Spectra:
    """The spectra of the items that meet an SQL condition, oldest first.

    Counts that have references become reflectance. The columns are the lab's, and `lot`, `lane`
    and `day` to group by.
    """
    with open_archive(folder) as archive:
        source, notes = _narrow(archive, chosen(where), str(folder))
        columns = "stream, sequence, time, sample_id, lot, lane, time::DATE::VARCHAR AS day"
        found = list(blocks(archive, columns, source))
        if not found:
            raise InputError(f"The chosen spectra of {folder} do not fit their axis.")
        items = pa.Table.from_batches([block.items for block in found])
        places = items.append_column("place", pa.array(np.arange(len(items))))
        items = places.sort_by([(key, "ascending") for key in ("time", "stream", "sequence")])
        lab = _lab_columns(archive, items)
    setting, rank = found[0].setting, np.argsort(items["place"].to_numpy())
    quantity: Quantity | None = "reflectance" if _correctable(found[0]) else setting.quantity
    values, end = np.empty((len(items), len(setting.axis)), np.float32), len(items)
    while found:  # Each block is freed as it is copied.
        rows = _corrected(found.pop())
        values[rank[end - len(rows) : end]] = rows
        end -= len(rows)
    taken = {name.casefold() for name in lab}
    groups = {
        name: items[name].fill_null("").to_numpy()
        for name in ("lot", "lane", "day")
        if name not in taken
    }
    ids = items["sample_id"].to_pylist()
    metadata = {"format": "archive", "notes": notes}
    return Spectra(
        setting.axis, values, ids, setting.unit, quantity, lab | groups, metadata, str(folder)
    )


def _narrow(archive: Archive, source: str, folder: str) -> tuple[str, list[str]]:
    """Leave out what cannot go into one table of spectra, and say so."""
    kinds = archive.rows(f"""
        SELECT axis, any_value(width) AS bands, count(*) AS n, sound, has_lab,
            quantity IS DISTINCT FROM 'counts' OR coalesce({_CORRECTED}, false) AS corrected,
            list(DISTINCT lane) AS lanes
        FROM (SELECT axis, reference, lane, {_SOUND} AS sound, {_HAS_LAB} AS has_lab {source})
        JOIN (SELECT axis, quantity, len(positions) AS width FROM axes) USING (axis)
        GROUP BY axis, sound, has_lab, corrected ORDER BY n DESC, axis
    """)
    notes: list[str] = []

    def keep(flag: str, sql: str, others: str) -> None:
        nonlocal kinds, source
        kept = [kind for kind in kinds if kind[flag]]
        if kept and (left := sum(kind["n"] for kind in kinds if not kind[flag])):
            notes.append(f"{folder}: left out {left:,} spectra {others}.")
            kinds, source = kept, f"{source} AND {sql}"

    def size() -> int:
        return sum(kind["n"] * kind["bands"] for kind in kinds)

    def on_one_axis() -> bool:
        return len({kind["axis"] for kind in kinds}) == 1

    if not kinds:
        raise InputError(f"{folder} has no such spectra; look at its items with `spectraline sql`.")
    keep("sound", _SOUND, "that were saturated or invalid")
    if size() > SMALL_VALUES or not on_one_axis():
        keep("has_lab", _HAS_LAB, "that have no lab value")
    if not on_one_axis():
        axes = {k["axis"]: f"{k['bands']} bands, lane {', '.join(k['lanes'])}" for k in kinds}
        listing = "; ".join(f"{axis} ({about})" for axis, about in axes.items())
        raise InputError(
            f"The spectra in {folder} are on several axes: {listing}. "
            f"Choose one, as in --where \"axis = '{kinds[0]['axis']}'\"."
        )
    keep("corrected", _CORRECTED, "that were measured without a dark and a white reference")
    if size() > MAX_VALUES:
        raise InputError(
            f"{folder} has {sum(kind['n'] for kind in kinds):,} such spectra, which would take "
            f"{size() * 4 / 1e9:.1f} GB. Choose fewer, as in --where \"lot = 'L7'\"."
        )
    # A running line adds rows meanwhile, which must be of the same kind.
    source += f" AND axis = '{kinds[0]['axis']}'"
    if not kinds[0]["corrected"]:
        source += f" AND NOT coalesce({_CORRECTED}, false)"
    return source, notes


def _correctable(block: Block) -> bool:
    setting = block.setting
    return setting.quantity == "counts" and not (setting.dark is None or setting.white is None)


def _corrected(block: Block) -> NDArray[Any]:
    """(I − dark) / (white − dark). A band in which white is not above dark is bridged."""
    axis, dark, white = block.setting.axis, block.setting.dark, block.setting.white
    if dark is None or white is None or not _correctable(block):
        return block.values
    live = white > dark
    with np.errstate(all="ignore"):
        values = (block.values - dark) * (1 / np.where(live, white - dark, np.nan))
    for row in values if live.any() and not live.all() else ():
        row[~live] = np.interp(axis[~live], axis[live], row[live])
    return values


def _lab_columns(archive: Archive, items: pa.Table) -> dict[str, NDArray[Any]]:
    keys = items.select(["stream", "sequence"])
    archive.connection.register("wanted", keys.append_column("row", pa.array(np.arange(len(keys)))))
    results = archive.rows("""
        SELECT row, value, label,
            arg_max(target, imported) OVER (PARTITION BY lower(target)) AS name
        FROM lab JOIN wanted USING (stream, sequence) ORDER BY name""")
    targets = defaultdict[str, list[dict[str, Any]]](list)
    for result in results:
        targets[result["name"]].append(result)
    columns: dict[str, NDArray[Any]] = {}
    for name, found in targets.items():
        rows = [result["row"] for result in found]
        if any(result["value"] is None for result in found):
            columns[name] = np.full(len(items), "", object)
            columns[name][rows] = [result["label"] or text(result["value"]) for result in found]
        else:
            columns[name] = np.full(len(items), np.nan)
            columns[name][rows] = [result["value"] for result in found]
    return columns
