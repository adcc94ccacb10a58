"""The archive: Parquet files, and SQL views of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spectraline_data.archive.layout import is_archive
    from spectraline_data.archive.reader import Archive, open_archive

__all__ = ["Archive", "is_archive", "open_archive"]
_HOMES = {
    "Archive": "reader",
    "is_archive": "layout",
    "open_archive": "reader",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
