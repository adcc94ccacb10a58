"""The plain NumPy operations that fitted estimators export.

An operation is a module here. Its `build(**arrays)` returns a function from one or more
(n_items, k) arrays to one. A module is imported only when a model uses it.
"""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from numpy.typing import NDArray

from spectraline_schemas.spectra import Floats

type Function = Callable[..., Floats]


class Operation(NamedTuple):
    """An operation's name, and the numeric arrays that training gave it."""

    name: str
    arrays: Mapping[str, NDArray[Any]]

    def build(self) -> Function:
        function: Function = import_module(f"{__name__}.{self.name}").build(**self.arrays)
        return function
