"""What `inspect` says and draws."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spectraline.commands._model import describe
from spectraline_schemas.errors import InputError
from spectraline_schemas.files import replacing
from spectraline_schemas.spectra import AxisUnit, Floats, Spectra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from spectraline_models.runtime.model import Model

IMAGE_SUFFIXES = (".png", ".svg", ".pdf")
MAX_DRAWN = 200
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
        if figures := target["figures"]:
            yield "", f"{figures['n']:,} rows, {figures['scored_on']}: {describe(figures)}"
        if target["kind"] == "numeric":
            yield "", f"90 % interval: ± {target['half_width']:.3g}"
    if grades := facts["grades"] or ", ".join(facts["grade_names"]):
        yield "Grades", grades
    for stage in dict.fromkeys(step["stage"] for step in facts["steps"]):
        operations = [step["operation"] for step in facts["steps"] if step["stage"] == stage]
        yield f"Stage {stage}", _listed(operations[: 2 * MAX_LISTED], len(operations))
    for warning in facts["warnings"]:
        yield "Warning", warning


def check_image(path: Path) -> None:
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise InputError(f"Cannot draw in {path}; end its name with .png, .svg or .pdf.")


def plot_spectra(spectra: Spectra, path: Path) -> None:
    """Evenly chosen spectra, under their mean."""
    step = -(-len(spectra) // MAX_DRAWN)
    drawn = spectra.values[::step]
    share = f"{len(drawn):,} of {len(spectra):,}" if step > 1 else f"{len(spectra):,}"
    title = Path(spectra.source).name + (f": {share} spectra" if len(spectra) > 1 else "")
    with _drawing(path, title, spectra.unit) as axes:
        alpha = max(0.2, len(drawn) ** -0.4)
        axes.plot(spectra.axis, drawn.T, color="tab:blue", alpha=alpha, linewidth=0.8)
        if len(drawn) > 2:
            axes.plot(spectra.axis, np.ma.masked_invalid(drawn).mean(axis=0), "k", label="Mean")
            axes.legend(loc="upper right")
        quantity = spectra.quantity or "value"
        axes.set_ylabel(quantity.replace("_percent", " (%)").replace("_", "-").title())


def plot_model(model: Model, name: str, path: Path) -> None:
    title = f"{name}: uses {len(model.bands):,} of {len(model.axis):,} bands"
    with _drawing(path, title, model.manifest.axis_unit, height=2) as axes:
        axes.vlines(model.bands, 0, 1, linewidth=1.5)
        axes.set(xlim=model.axis[[0, -1]], ylim=(0, 1), yticks=[])


@contextmanager
def _drawing(path: Path, title: str, unit: AxisUnit, height: float = 5) -> Iterator[Axes]:
    from matplotlib.figure import Figure

    figure = Figure((9, height), layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, parse_math=False)
    axes.set_xlabel("Wavelength (nm)" if unit == "nm" else "Wavenumber (cm⁻¹)")
    axes.margins(x=0)
    yield axes
    with replacing(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower(), dpi=120)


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
