"""Read spectra from the files that instruments, labs and spreadsheets write."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spectraline_data.formats.reading import read

__all__ = ["read"]


def __getattr__(name: str) -> Any:
    if name != "read":
        raise AttributeError(name)
    from spectraline_data.formats.reading import read

    return read
