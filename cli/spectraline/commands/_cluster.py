"""The --dask option."""

from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

import typer

Dask = Annotated[
    str | None,
    typer.Option("--dask", metavar="ADDRESS", help="Do the work on this Dask scheduler's cluster."),
]


def computing_on(address: str | None) -> AbstractContextManager[None]:
    if address is None:
        return nullcontext()
    from spectraline.cluster import connected

    return connected(address)
