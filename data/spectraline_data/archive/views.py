"""The views and macros. `stored_<table>` stands for a table's files."""

import re

_ITEM = "line, lane, stream, sequence, time, sample_id, lot, file_day"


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
    "bands": f"""
        SELECT {_ITEM}, unnest(wavelengths_nm(axis)) AS nm,
            unnest(intensities) AS intensity, unnest(corrected) AS corrected
        FROM spectra""",
}

AXIS_LIST = "axis_list"
"""A variable, so that a wavelength's place on each axis is found once a query, not once a row."""


def _by_axis(expression: str) -> str:
    """The value of an expression in `known`, one of the axes, for the axis `axis_hash`."""
    return f"""map_from_entries(list_transform(
        getvariable('{AXIS_LIST}'), lambda known: (known.axis, {expression})))[axis_hash]"""


_SCALAR_MACROS = {
    "wavelengths_nm": "(axis_hash) AS " + _by_axis("known.nm"),
    # The number of the band at or below a position, plus the share of the way to the next.
    "place_among": """(positions, x) AS CASE WHEN x BETWEEN positions[1] AND positions[-1] THEN [
        n + coalesce((x - positions[n]) / (positions[n + 1] - positions[n]), 0)
        FOR n IN [len(list_filter(positions, lambda p: p <= x))]][1] END""",
    "place_on_axis": "(axis_hash, wavelength) AS "
    + _by_axis("""place_among(known.positions,
        if(known.unit = 'nm', wavelength::DOUBLE, round(1e7 / wavelength, 8)))"""),
    "at_place": """(spectrum, place) AS
        spectrum[floor(place)::INT] * (1 - place % 1) + spectrum[ceil(place)::INT] * (place % 1)""",
    "at_nm": "(spectrum, axis_hash, nm) AS at_place(spectrum, place_on_axis(axis_hash, nm))",
    "at_wavenumber": """(spectrum, axis_hash, per_cm) AS
        at_nm(spectrum, axis_hash, 1e7 / per_cm)""",
    "bands_between": "(axis_hash, low_nm, high_nm) AS "
    + _by_axis("""list_filter(
        generate_series(1, len(known.nm)), lambda n: known.nm[n] BETWEEN low_nm AND high_nm)"""),
    "mean_nm": """(spectrum, axis_hash, low_nm, high_nm) AS
        list_avg(list_select(spectrum, bands_between(axis_hash, low_nm, high_nm)))""",
}
TABLE_MACROS = {
    "mean_spectrum": """(lot_name) AS TABLE
        SELECT nm, avg(corrected) AS corrected, sqrt(var_samp(corrected)) AS sd,
            avg(intensity) AS intensity, count(*) AS spectra
        FROM bands WHERE lot IS NOT DISTINCT FROM lot_name::VARCHAR AND isfinite(intensity)
        GROUP BY nm ORDER BY nm""",
}


def _define(kind: str, bodies: dict[str, str], link: str = "") -> dict[str, str]:
    return {name: f'CREATE {kind} "{name}"{link}{body}' for name, body in bodies.items()}


_VIEWS = _define("VIEW", VIEWS, " AS ")
DEFINITIONS = {
    "axes": _VIEWS["axes"],
    AXIS_LIST: f"""SET VARIABLE {AXIS_LIST} = (
        SELECT coalesce(list(struct_pack(axis, unit, positions,
            nm := if(unit = 'nm', positions, [1e7 / p FOR p IN positions]))), [])
        FROM axes)""",
    **_define("MACRO", _SCALAR_MACROS),
    **_VIEWS,
    **_define("MACRO", TABLE_MACROS),
}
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
