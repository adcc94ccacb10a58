"""Constrained values that messages and settings share."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from spectraline_schemas.limits import MAX_TEXT


def sendable(text: str) -> str:
    """Text may hold a file's name, which need not be UTF-8, as a message must."""
    return text.encode(errors="replace").decode()


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise ValueError(
            "a name goes into topics and file names, so write it with up to 64 letters, "
            "digits, - and _"
        )
    return name


def _check_label(label: object) -> object:
    if not isinstance(label, str):
        return label
    if not re.fullmatch(rf"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{{1,{MAX_TEXT}}}", label.strip()):
        raise ValueError(f"write it with 1 to {MAX_TEXT} printable characters, in UTF-8")
    return label.strip()


type Name = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_check_name)]
type Label = Annotated[
    str,
    Field(min_length=1, max_length=MAX_TEXT, coerce_numbers_to_str=True),
    BeforeValidator(_check_label),
]
"""A lot or a sample id that a person gives, and will look for again."""
type Text = Annotated[str, Field(max_length=MAX_TEXT)]
type Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
type Count = Annotated[int, Field(ge=0, lt=2**63)]
type Nanoseconds = Annotated[int, Field(gt=-(2**63), lt=2**63)]
type Outlet = Annotated[int, Field(ge=0, le=65_535)]
