"""Writing files so that nothing is lost."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from spectraline_schemas.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write, which takes the place of `path` only if the block succeeds."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.filename not in (None, partial, str(partial)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if partial.exists():
            partial.unlink()


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before the work is done, an output that is an input or has no folder."""
    existing = [path for path in inputs if path.exists()]
    for output in outputs:
        if not output.parent.is_dir():
            raise InputError(f"Cannot write {output}: there is no folder {output.parent}.")
        if output.exists() and any(map(output.samefile, existing)):
            raise InputError(f"{output} is one of the inputs; give the output another name.")


def sync(path: Path) -> None:
    """Force a file's content, or a folder's list of names, onto the disk."""
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder, and journals its names itself.
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_durably(path: Path, content: bytes) -> None:
    """Even after a power cut, the file is either as it was or whole."""
    with replacing(path) as partial:
        partial.write_bytes(content)
        sync(partial)
    sync(path.parent)
