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
