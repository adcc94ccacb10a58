"""Everything that the archive knows of one item."""

import json
import os
from datetime import UTC, datetime
from typing import Any

from spectraline_data.archive.reader import Archive, around, open_archive

type Row = dict[str, Any]

_JSON = ("manifest", "attributes", "data", "dark_exposure", "white_exposure")


def describe_item(
    folder: str | os.PathLike[str],
    sample_id: str | None = None,
    stream: str | None = None,
    sequence: int | None = None,
    line: str | None = None,
    lane: str | None = None,
) -> Row | None:
    """The newest item that has all that is given, or None. What it lacks is None or empty."""
    given = {"sample_id": sample_id, "stream": stream, "sequence": sequence}
    given |= {"line": line, "lane": lane}
    given = {name: value for name, value in given.items() if value is not None}
    test = " AND ".join(f"{name} = ${name}" for name in given) or "true"
    with open_archive(folder) as archive:
        # Most items that people look up are recent, and a year's archive has many files to open.
        for when in around(datetime.now(UTC)), "true":
            query = f"FROM stored_items WHERE {when} AND {test} ORDER BY time DESC LIMIT 1"
            if item := _first(archive, query, given):
                break
        else:
            return None
        own, key = "stream = ? AND sequence = ?", [item["stream"], item["sequence"]]
        spectrum = _first(
            archive,
            f"""SELECT axis, reference, positions, unit, quantity, intensities, corrected
            FROM spectra JOIN axes USING (axis) WHERE {own} AND {around(item["time"])} LIMIT 1""",
            key,
        )
        lot = "FROM lots WHERE line = ? AND lane = ? AND lot = ? ORDER BY time > ?, time DESC"
        return {
            "item": item,
            "predictions": item.pop("predictions") or [],
            "spectrum": spectrum,
            "reference": spectrum
            and _first(archive, "FROM references WHERE reference = ?", [spectrum["reference"]]),
            "model": _first(
                archive, "SELECT * EXCLUDE (file) FROM models WHERE model = ?", [item["model"]]
            ),
            "lot": _first(archive, lot, [item[name] for name in ("line", "lane", "lot", "time")]),
            "lab": _all(archive, f"SELECT target, value, label, sheet FROM lab WHERE {own}", key),
            "extras": _all(archive, f"SELECT name, data FROM extras WHERE {own} LIMIT 100", key),
        }


def _all(archive: Archive, query: str, parameters: list[Any] | Row) -> list[Row]:
    rows = archive.rows(query, parameters)
    return [row | {name: json.loads(row[name]) for name in _JSON if row.get(name)} for row in rows]


def _first(archive: Archive, query: str, parameters: list[Any] | Row) -> Row | None:
    return next(iter(_all(archive, query, parameters)), None)
