"""Excel workbooks. Sheets of lab values beside the spectra are joined to them."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from spectraline_data.formats.assemble import MAX_VALUES
from spectraline_data.formats.cells import Cell, folded
from spectraline_data.formats.join import join_lab
from spectraline_data.formats.lab import has_id_heading, lab_sheet
from spectraline_data.formats.layout import NoAxis, Row
from spectraline_data.formats.table import read_table
from spectraline_schemas.spectra import Spectra

SPARSE_CELLS = 1 << 22
"""Cells that any sheet may span. Past that, it needs a byte of XML for each."""


def read(path: Path) -> dict[str, Spectra]:
    """The sheets that hold spectra, those with most bands first."""
    sheets = worksheets(path)
    parts, faults = {}, []
    for name, rows in sheets.items():
        try:
            parts[name] = read_table(path, rows)
        except NoAxis as fault:
            faults.append(fault)
        except ValueError as fault:
            raise ValueError(f"in sheet {name!r}, {fault}") from None
    if not parts:
        raise faults[0] if faults else ValueError("it has no worksheet")
    others = {name: rows for name, rows in sheets.items() if name not in parts}
    return {
        name: _with_lab_values(path, parts[name], others)
        for name in sorted(parts, key=lambda name: -len(parts[name].axis))
    }


def worksheets(path: Path) -> dict[str, list[Row]]:
    """The cells of each visible worksheet, from A1."""
    try:
        if path.suffix.lower() != ".xls":
            _check_extent(path)
        with (
            path.open("rb") as file,
            CalamineWorkbook.from_filelike(file) as workbook,
        ):
            return {
                sheet.name: [
                    [cell if type(cell) in (float, str) else _cell(cell) for cell in row]  # type: ignore[misc]
                    for row in workbook.get_sheet_by_name(
                        sheet.name, load_merged_cells=False
                    ).to_python(False)
                ]
                for sheet in workbook.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
                and sheet.visible == SheetVisibleEnum.Visible
            }
    except (CalamineError, zipfile.BadZipFile, RuntimeError, OSError) as error:
        raise ValueError(f"it is cut short, damaged or locked by a password ({error})") from None


def _cell(value: object) -> Cell:
    return float(value) if type(value) is int else str(value)


def _check_extent(path: Path) -> None:
    """Refuse what would fill memory: the library lays out every cell up to the farthest one."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_VALUES:
            raise ValueError(f"it unpacks to over {MAX_VALUES:,} bytes; save it as CSV")
        for name in archive.namelist():
            if not re.search(r"sheets/[^/]+\.xml$", name):
                continue
            xml = archive.read(name)
            used = rb"""(?=["'][^<>/]*>)"""  # An empty cell closes its own tag.
            letters = set(re.findall(rb"""r=["']([A-Z]+)\d+""" + used, xml))
            height = max(
                map(int, set(re.findall(rb"""r=["'][A-Z]+(\d+)""" + used, xml))), default=0
            )
            last = max(letters, key=lambda column: (len(column), column), default=b"A")
            width = sum((code - 64) * 26**power for power, code in enumerate(last[::-1][:8]))
            if width * height > max(SPARSE_CELLS, len(xml)):
                raise ValueError(
                    f"a sheet reaches to {last.decode()}{height} with few cells in use; "
                    "delete the stray cells"
                )


def _with_lab_values(path: Path, spectra: Spectra, sheets: dict[str, list[Row]]) -> Spectra:
    for name, rows in sheets.items():
        if not has_id_heading(rows):
            continue
        try:
            lab = lab_sheet(f"{path}, sheet {name}", rows)
            known = set(map(folded, spectra.columns))
            new = {key: cells for key, cells in lab.columns.items() if folded(key) not in known}
            spectra = join_lab(spectra, replace(lab, columns=new))
        except ValueError as fault:
            notes = [*spectra.metadata["notes"], f"Left out sheet {name} of {path}: {fault}"]
            spectra = replace(spectra, metadata={**spectra.metadata, "notes": notes})
    return spectra
