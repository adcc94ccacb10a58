"""Data and models in words, for `inspect` and for the commands that make a model."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spectraline_schemas.spectra import AxisUnit, Floats, Spectra

if TYPE_CHECKING:
    from spectraline_models.runtime.model import Model

MAX_LISTED = 6

type Facts = dict[str, Any]


def data_facts(spectra: Spectra) -> Facts:
    """Of a file with several sets of spectra, all are counted and the first is described."""
    metadata, finite = spectra.metadata, np.isfinite(spectra.values)
    parts = metadata.get("parts", {})
    values = spectra.values if finite.all() else spectra.values[finite]
    return {
        "kind": "data",
        "format": metadata.get("format"),
        "files": metadata.get("files", 1),
        "spectra": sum(part["spectra"] for part in parts.values()) or len(spectra),
        **_axis_facts(spectra.axis, spectra.unit),
        "axis_unit_stated": not metadata.get("unit_assumed"),
        "quantity": spectra.quantity,
        "value_min": float(values.min()) if values.size else None,
        "value_max": float(values.max()) if values.size else None,
        "spectra_with_gaps": int((~finite.all(axis=1)).sum()),
        "first_ids": list(spectra.ids[:MAX_LISTED]),
        "columns": {name: _column_facts(cells) for name, cells in spectra.columns.items()},
        "parts": parts,
        "settings": metadata.get("settings", {}),
        "notes": list(metadata.get("notes", ())),
    }


def data_lines(facts: Facts) -> Iterator[tuple[str, str]]:
    files = f", {facts['files']:,} files" if facts["files"] > 1 else ""
    yield "Format", (facts["format"] or "several formats") + files
    gaps = f", {facts['spectra_with_gaps']:,} with gaps" if facts["spectra_with_gaps"] else ""
    yield "Spectra", f"{facts['spectra']:,}{gaps}"
    yield "Ids", _listed(facts["first_ids"], facts["spectra"])
    yield "Axis", _axis_line(facts) + ("" if facts["axis_unit_stated"] else " (unit not stated)")
    if facts["value_min"] is not None:
        quantity = facts["quantity"] or "quantity not stated"
        yield "Values", f"{facts['value_min']:g} to {facts['value_max']:g}, {quantity}"
    for name, part in facts["parts"].items():
        yield f"--sheet {name}", f"{part['spectra']:,} × {part['points']:,} bands"
    for name, column in facts["columns"].items():
        if "min" in column:
            summary = f"{column['min']:g} to {column['max']:g}, mean {column['mean']:.4g}"
        else:
            counts = [f"{label} ({count:,})" for label, count in column["commonest"].items()]
            summary = _listed(counts, column["distinct"])
        empty = f"{column['gaps']:,} empty" if column["gaps"] else ""
        yield f"Column {name}", "; ".join(filter(None, [summary, empty]))
    yield from facts["settings"].items()


def model_facts(model: Model) -> Facts:
    manifest = model.manifest
    return {
        "kind": "model",
        "digest": model.digest,
        **_axis_facts(model.axis, manifest.axis_unit),
        "bands": model.bands.tolist(),
        "grade_names": model.grade_names,
        **manifest.model_dump(mode="json", exclude={"gates"}),
    }


def model_lines(facts: Facts) -> Iterator[tuple[str, str]]:
    yield "Model", facts["digest"]
    if facts["parent"]:
        yield "Made from", f"{facts['parent']}: {facts['change']}"
    yield "Recipe", str(facts["recipe"].get("name", "not recorded"))
    yield "Axis", f"{_axis_line(facts)}, of which it uses {len(facts['bands']):,}"
    yield "Quantity", facts["quantity"] or "not stated"
    for target in facts["targets"]:
        yield f"Target {target['name']}", target["method"]
        yield from (("", line) for line in target_lines(target))
    if grades := facts["grades"] or ", ".join(facts["grade_names"]):
        yield "Grades", grades
    for stage in dict.fromkeys(step["stage"] for step in facts["steps"]):
        operations = [step["operation"] for step in facts["steps"] if step["stage"] == stage]
        yield f"Stage {stage}", _listed(operations[: 2 * MAX_LISTED], len(operations))
    for warning in facts["warnings"]:
        yield "Warning", warning


def target_lines(target: Facts) -> Iterator[str]:
    """How well a model predicts a target. One that a single sample adjusted has no figures."""
    if "n" in (figures := target["figures"]):
        yield f"{figures['n']:,} rows, {figures['scored_on']}: {merit_line(figures)}"
    if target["kind"] == "numeric":
        yield f"90 % interval: ± {target['half_width']:.3g}"


def merit_line(figures: Facts) -> str:
    if "accuracy" in figures:
        recalls = zip(figures["classes"], figures["recall"], strict=True)
        each = ", ".join(f"{name} {share:.0%}" for name, share in recalls if share is not None)
        return f"accuracy {figures['accuracy']:.1%} ({each})"
    styles = {"rmse": "RMSE {:.3g}", "r2": "R² {:.3f}", "bias": "bias {:.2g}", "rpd": "RPD {:.1f}"}
    return ", ".join(
        style.format(figures[key]) for key, style in styles.items() if figures[key] is not None
    )


def _axis_facts(axis: Floats, unit: AxisUnit) -> Facts:
    first, last = axis[[0, -1]].tolist()
    return {"points": len(axis), "axis_min": first, "axis_max": last, "axis_unit": unit}


def _axis_line(facts: Facts) -> str:
    extent = f"{facts['axis_min']:g} to {facts['axis_max']:g} {facts['axis_unit']}"
    return f"{extent}, {facts['points']:,} bands"


def _column_facts(cells: NDArray[Any]) -> Facts:
    known = cells[cells != ""] if cells.dtype == object else cells[np.isfinite(cells)]
    facts: Facts = {"gaps": len(cells) - len(known)}
    if known.size and cells.dtype != object:
        return facts | {name: float(getattr(known, name)()) for name in ("min", "max", "mean")}
    counts = Counter(known.tolist())
    return facts | {"distinct": len(counts), "commonest": dict(counts.most_common(MAX_LISTED))}


def _listed(first: list[str], total: int) -> str:
    more = f" and {total - len(first):,} more" if total > len(first) else ""
    return ", ".join(first) + more
