"""The views and macros. `stored_<table>` stands for a table's files."""

import re

_ITEM = "line, lane, stream, sequence, time, sample_id, lot"


def _once(table: str, key: str, columns: str) -> str:
    """An instrument records what it holds at each start; the view keeps the first time."""
    return f"""
        SELECT {key}, time, {columns} FROM stored_{table}
        QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY time) = 1"""


VIEWS = {
    "items": "SELECT * EXCLUDE (predictions) FROM stored_items",
    "predictions": f"""
        SELECT {_ITEM}, model, unnest(predictions, recursive := true) FROM stored_items""",
    "axes": _once("axes", "axis", "unit, quantity, positions"),
    "references": _once(
        "references",
        "reference",
        """axis, dark, dark_time, dark_exposure::JSON AS dark_exposure, dark_temperature_c,
        white, white_time, white_exposure::JSON AS white_exposure, white_temperature_c""",
    ),
    "models": _once("models", "model", "grades, manifest::JSON AS manifest, file"),
    "spectra": """
        SELECT s.*, CASE
            WHEN a.quantity IS DISTINCT FROM 'counts' THEN s.intensities
            WHEN r.dark IS NOT NULL AND r.white IS NOT NULL THEN list_transform(
                s.intensities,
                lambda counts, band: CASE WHEN r.white[band] > r.dark[band] THEN
                    ((counts - r.dark[band]) / (r.white[band] - r.dark[band]))::FLOAT END)
        END AS corrected
        FROM stored_spectra s
        LEFT JOIN axes a ON a.axis = s.axis
        LEFT JOIN "references" r ON r.reference = s.reference""",
    "lots": """
        SELECT DISTINCT line, lane, lot, time, attributes::JSON AS attributes FROM stored_lots""",
    "lab": """
        SELECT * FROM stored_lab
        QUALIFY row_number() OVER (
            PARTITION BY stream, sequence, lower(target) ORDER BY imported DESC) = 1""",
    "events": "SELECT * REPLACE (details::JSON AS details) FROM stored_events",
    "extras": "SELECT * REPLACE (data::JSON AS data) FROM stored_extras",
    "set_aside": "FROM stored_set_aside",
}

MACROS: dict[str, str] = {}

DEFINITIONS = {
    name: f'CREATE OR REPLACE VIEW "{name}" AS {query}' for name, query in VIEWS.items()
} | {name: f"CREATE OR REPLACE MACRO {name}{body}" for name, body in MACROS.items()}
"""Each after those that it uses."""


def words_behind(query: str) -> set[str]:
    """The words of a query, and of the definitions that it rests on.

    Listing files takes time, so only the tables that may be needed are looked at.
    """
    words = _words(query)
    if not words & DEFINITIONS.keys() or words & {"show", "information_schema", "duckdb_views"}:
        words |= DEFINITIONS.keys()
    for name in reversed(DEFINITIONS):
        if name in words:
            words |= _words(DEFINITIONS[name])
    return words


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
