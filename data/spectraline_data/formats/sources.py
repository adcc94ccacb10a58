"""From the names that a user gives to the files that they stand for."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from spectraline_data.formats.envi import header_beside
from spectraline_schemas.errors import InputError

_NOT_DATA = re.compile(
    r"\.(png|jpe?g|gif|bmp|tiff?|svg|pdf|docx?|pptx?|md|html?|toml|ya?ml|json|xml|ini|db|log"
    r"|py|r|m|zip|model|lnk|bak|tmp)$|^(readme|licen[cs]e)",
    re.IGNORECASE,
)


def is_hidden(name: str) -> bool:
    """Whether this is what a system or an open spreadsheet leaves in a folder."""
    return name.startswith((".", "~$", "__MACOSX"))


def is_data_name(name: str) -> bool:
    return not (is_hidden(name) or _NOT_DATA.search(name))


def find_files(path: Path, besides: Iterable[Path] = ()) -> list[Path]:
    """A file itself, or the data files in a folder or that match a pattern, in natural order."""
    if path.is_file():
        return [path]
    if path.is_dir():
        roots = [path]
    elif glob.has_magic(str(path)):
        matches = glob.glob(str(path.expanduser()), recursive=True)  # noqa: PTH207
        roots = [Path(match) for match in matches]
    else:
        return [path]
    files = {root for root in roots if not root.is_dir()}
    for root in roots:
        for folder, subfolders, names in root.walk():
            subfolders[:] = [name for name in subfolders if not is_hidden(name)]
            files.update(folder / name for name in names)
    excluded = {other.name: other.resolve() for other in besides}
    found = [
        file
        for file in files
        if is_data_name(file.name)
        and not (file.name in excluded and file.resolve() == excluded[file.name])
        and header_beside(file) not in files
    ]
    if not found:
        raise InputError(f"There are no data files in {path}; check the name.")
    return sorted(found, key=_natural)


def _natural(path: Path) -> list[str]:
    """Sorts egg2 before egg10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), str(path)]
