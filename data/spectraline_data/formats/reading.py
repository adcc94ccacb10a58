"""Read files, folders, patterns and archives as one set of spectra."""

import os
from collections import Counter
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from spectraline_data.formats.assemble import sample_name
from spectraline_data.formats.join import average_replicates, join_lab
from spectraline_data.formats.kinds import identify, refusing
from spectraline_data.formats.lab import read_lab
from spectraline_data.formats.sources import find_files
from spectraline_data.formats.stack import stack
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import AxisUnit, Quantity, Spectra


def read(
    *paths: str | Path,
    lab: str | Path | None = None,
    average: bool = False,
    quantity: Quantity | None = None,
    unit: AxisUnit | None = None,
    sheet: str | None = None,
    where: str | None = None,
) -> Spectra:
    """Read spectra in any known format. `metadata["notes"]` tells what was left out or changed.

    Parameters
    ----------
    paths
        Files, folders, patterns such as `scans/*.spc`, or archives.
    lab
        A sheet of lab values, joined on sample id. If that finds replicates, `metadata["group"]`
        names the column that says whose they are.
    average
        Give one mean spectrum for each sample.
    quantity, unit
        What the values and the axis are, whatever the files say.
    sheet
        The worksheet, MATLAB variable or spectrometer, where a file has several.
    where
        An SQL condition on an archive's items.
    """
    if not paths:
        raise InputError("Name at least one file or folder of spectra.")
    archives = [path for path in map(Path, paths) if not path.is_file() and _is_archive(path)]
    if where is not None and not archives:
        raise InputError(f"--where chooses from an archive, and {paths[0]} is not one.")
    parts: list[Spectra] = []
    for path in map(Path, paths):
        if path in archives:
            from spectraline_data.archive import read_spectra

            parts.append(read_spectra(path, where))
        else:
            files = find_files(path, besides=[Path(lab)] if lab else [])
            parts += [_choose(file, read_parts(file), sheet) for file in files]
    if quantity:
        parts = [replace(part, quantity=quantity) for part in parts]
    if unit:
        parts = [
            replace(p, unit=unit, metadata={**p.metadata, "unit_assumed": False}) for p in parts
        ]
    source = str(paths[0]) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")
    spectra = stack(_named_apart(parts), source)
    if lab is not None:
        folders = [Path(part.source).parent.name for part in parts for _ in part.ids]
        spectra = join_lab(spectra, read_lab(Path(lab)), folders if len(set(folders)) > 1 else ())
    return average_replicates(spectra) if average else spectra


def read_parts(path: Path) -> dict[str, Spectra]:
    """Every set of spectra in one file, by the name that `sheet` takes."""
    kind = identify(path)
    with refusing(path, kind.name):
        found = import_module(f"{__package__}.{kind.module}").read(path)
    parts: dict[str, Spectra] = found if isinstance(found, dict) else {"": found}
    title = kind.name.partition(" ")[2]
    return {
        name: replace(part, metadata={"format": title, **part.metadata})
        for name, part in parts.items()
    }


def _is_archive(path: Path) -> bool:
    from spectraline_data.archive import is_archive

    return is_archive(path)


def _choose(path: Path, parts: dict[str, Spectra], sheet: str | None) -> Spectra:
    names = ", ".join(parts)
    if sheet is not None and names:
        for name, part in parts.items():
            if name.casefold() == sheet.casefold():
                return part
        raise InputError(f"{path} has no spectra under {sheet!r}. Give --sheet one of: {names}.")
    name, first = next(iter(parts.items()))
    if len(parts) == 1:
        return first
    note = f"{path} holds several sets of spectra ({names}). Read {name}; --sheet picks another."
    sizes = {name: {"spectra": len(part), "points": len(part.axis)} for name, part in parts.items()}
    notes = [*first.metadata.get("notes", ()), note]
    return replace(first, metadata={**first.metadata, "notes": notes, "parts": sizes})


def _named_apart(parts: list[Spectra]) -> list[Spectra]:
    """Where names repeat in several folders, as in `egg1/scan1` and `egg2/scan1`, keep those."""
    files = [Path(part.source) for part in parts]
    if len(folders := {file.parent for file in files}) == 1:
        return parts
    if max(Counter(map(sample_name, files)).values()) == 1:
        return parts
    top = os.path.commonpath([folder.absolute() for folder in folders])
    return [
        replace(part, ids=[(folder / name).as_posix() for name in part.ids])
        if part.ids[0].startswith(sample_name(file))
        else part
        for part, file in zip(parts, files, strict=True)
        for folder in [file.parent.absolute().relative_to(top)]
    ]
