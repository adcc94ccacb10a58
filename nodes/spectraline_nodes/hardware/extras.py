"""Libraries that are installed only where their hardware is."""

from collections.abc import Iterator
from contextlib import contextmanager

from spectraline_schemas.errors import InputError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"The module {error.name} is missing. Install Spectraline with its extra `{extra}`: "
            f"in its folder, run pip install '.[{extra}]'"
        ) from None
