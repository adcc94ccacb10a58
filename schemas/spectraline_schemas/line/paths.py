"""Paths in a line file are relative to that file."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo


def _anchor(path: Path, info: ValidationInfo) -> Path:
    if any(character < " " for character in str(path)):
        raise ValueError("a backslash in double quotes is an escape; write paths with /")
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


type LocalPath = Annotated[Path, AfterValidator(_anchor)]
