"""The archive: Parquet files, and SQL views of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spectraline_data.archive.examples import EXAMPLES
    from spectraline_data.archive.item import describe_item
    from spectraline_data.archive.layout import is_archive
    from spectraline_data.archive.lots import lot_report
    from spectraline_data.archive.reader import Archive, open_archive
    from spectraline_data.archive.safe import Answer, safe_query
    from spectraline_data.archive.spectra import read_spectra

__all__ = [
    "EXAMPLES",
    "Answer",
    "Archive",
    "describe_item",
    "is_archive",
    "lot_report",
    "open_archive",
    "read_spectra",
    "safe_query",
]
_HOMES = {
    "EXAMPLES": "examples",
    "Answer": "safe",
    "Archive": "reader",
    "describe_item": "item",
    "is_archive": "layout",
    "lot_report": "lots",
    "open_archive": "reader",
    "read_spectra": "spectra",
    "safe_query": "safe",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
