"""How `compare` prints and saves its tables."""

import json
import re
from pathlib import Path
from typing import Any

import typer

from spectraline_data.formats.csv_writer import save_csv
from spectraline_models.compare.cells import cell_text
from spectraline_models.compare.comparison import Comparison, Table
from spectraline_schemas.files import check_outputs


def as_json(comparison: Comparison) -> str:
    tables = [
        {"recipe": table.recipe, "target": table.target, "title": table.title}
        | {"rows": _records(table), "notes": table.notes}
        for table in comparison.tables
    ]
    whole = {"split": comparison.split, "tables": tables, "warnings": comparison.warnings}
    return json.dumps(whole, indent=2)


def as_text(comparison: Comparison) -> str:
    """Aligned columns, never wrapped or cut: a figure with digits missing would mislead."""
    lines = [comparison.split]
    for table in comparison.tables:
        columns = []
        for heading, values in table.columns.items():
            cells = [heading, *(cell_text(heading, value) for value in values)]
            align = str.ljust if any(isinstance(value, str) for value in values) else str.rjust
            columns.append([align(cell, max(map(len, cells))) for cell in cells])
        body = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        lines += ["", typer.style(table.heading, bold=True), *body, *table.notes]
    return "\n".join(lines)


def _records(table: Table) -> list[dict[str, Any]]:
    columns = table.columns
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def write_tables(comparison: Comparison, output: Path, inputs: list[Path]) -> None:
    files: dict[Path, list[dict[str, Any]]] = {}
    one_file = output.suffix.lower() == ".csv" and not output.is_dir()
    if not one_file:
        output.mkdir(exist_ok=True)
    for table in comparison.tables:
        place = {"recipe": table.recipe, "target": table.target, "table": table.title}
        name = "-".join(re.findall(r"\w+", " ".join(place.values()).lower()))[:60]
        path = output if one_file else output / f"{name}.csv"
        files.setdefault(path, []).extend(place | record for record in _records(table))
    check_outputs(files, inputs)
    for path, rows in files.items():
        headings = dict.fromkeys(heading for row in rows for heading in row)
        columns = {heading: [row.get(heading) for row in rows] for heading in headings}
        save_csv(path, columns, "utf-8-sig")  # The byte order mark lets Excel read R² and ±.
