"""Which format a file is in, and how a damaged one is refused."""

import csv
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spectraline_schemas.errors import InputError

HEAD_BYTES = 8192


@dataclass(frozen=True)
class Kind:
    """A format. Its module has `read(path)`, which returns spectra, or several sets by name."""

    name: str
    module: str
    suffixes: str
    """A pattern for the extensions that promise this format."""
    signature: bytes
    """A pattern found in the first bytes of such a file."""
    distinctive: bool = True
    """Whether the signature alone tells the format."""


_BLANK = rb"^(\xef\xbb\xbf)?\s*"
KINDS = (
    Kind("an Excel workbook", "xlsx", "xls[xm]", rb"^PK\x03\x04", distinctive=False),
    Kind("an Excel workbook", "xlsx", "xls", rb"^\xd0\xcf\x11\xe0"),
    Kind("an Ocean ProcSpec file", "procspec", "procspec", rb"^PK\x03\x04", distinctive=False),
    Kind("a Parquet file", "parquet", "parquet|pq", rb"^PAR1"),
    Kind("a MATLAB file", "matlab", "mat", rb"^MATLAB \d\.\d MAT"),
    Kind("a Bruker OPUS file", "opus", "", rb"^\n\n\xfe\xfe"),
    Kind("an AvaSoft 8 file", "avantes_binary", r"[a-z]{3}8", rb"^AVS8"),
    Kind("an AvaSoft file", "avantes_binary", "trm|roh|drk", rb"^\0\0[\x70\x8c]B"),
    Kind("an SPC file", "spc", "spc", rb"^[\0-\xff][KLM]", distinctive=False),
    Kind("an ENVI cube", "envi", "hdr", _BLANK + rb"ENVI\s"),
    Kind("a JCAMP-DX file", "jcamp", "j?dx|jcm", _BLANK + rb"(\$\$[^#]*)?## ?(?i:TITLE|JCAMP)"),
    Kind("an Ocean text file", "ocean_text", "jaz|jazirrad", rb">>>>>[^\n<]{0,80}<<<<<"),
    Kind("an Avantes text file", "avantes_text", "t[atri]t", rb"Wave\s*[;,].*[\r\n]\[nm\]"),
)
ENVI = next(kind for kind in KINDS if kind.module == "envi")
TEXT = Kind("a table", "delimited", "csv|tsv|txt", rb"")


def identify(path: Path) -> Kind:
    """Go by the content, and refuse an extension that promises something else."""
    from spectraline_data.formats.envi import header_beside

    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; save the data in one.")
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if not head:
        raise InputError(f"{path} is empty; export or copy it again.")
    if header_beside(path):
        return ENVI
    suffix = path.suffix[1:].lower()
    promised = next((k for k in KINDS if suffix and re.fullmatch(k.suffixes, suffix)), None)
    if promised and re.search(promised.signature, head):
        return promised
    found = next((k for k in KINDS if k.distinctive and re.search(k.signature, head)), TEXT)
    if promised:
        seems = "" if found is TEXT else f" It seems to be {found.name}."
        raise InputError(
            f"{path} is named as {promised.name}, but does not begin like one.{seems} "
            "Give it its right extension, or export it again."
        )
    binary = b"\0\0\0" in head[:400] or head.startswith(b"PK\x03\x04")
    if found is TEXT and binary:
        raise InputError(
            f"{path} is neither text nor in a known format. "
            "Give it its right extension, or export it as CSV."
        )
    if binary and re.fullmatch(TEXT.suffixes, suffix) and not found.module.endswith("text"):
        raise InputError(f"{path} is named as text, but is {found.name}; rename it.")
    return found


@contextmanager
def refusing(path: Path, name: str) -> Iterator[None]:
    """Turn a reader's complaint into one that names the file."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except struct.error, EOFError, zlib.error:
        raise InputError(f"{path} is cut short or damaged; copy or export it again.") from None
    except (ValueError, OverflowError, csv.Error) as error:
        reason = str(error).rstrip(".")
        cure = "" if ";" in reason else "; correct it, or copy or export it again"
        raise InputError(f"Cannot read {path} as {name}: {reason}{cure}.") from None
