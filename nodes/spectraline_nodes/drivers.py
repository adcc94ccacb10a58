"""Finding the driver for a `kind`: built in, or from another package's entry point."""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import Any

from spectraline_schemas.errors import InputError


def find_driver(node: str, group: str, kind: str) -> Callable[..., Any]:
    """The `create` function of a driver for the instrument or the sorter."""
    package = import_module(f"spectraline_nodes.{node}.drivers")
    built_in = [module.name for module in pkgutil.iter_modules(package.__path__)]
    create: Callable[..., Any] | None = None
    try:
        if kind in built_in:
            create = getattr(import_module(f"{package.__name__}.{kind}"), "create", None)
        if create is None:
            from importlib.metadata import entry_points

            create = next((point.load() for point in entry_points(group=group, name=kind)), None)
    except ModuleNotFoundError as error:
        raise InputError(
            f"The {node} {kind!r} needs the package {error.name}. Install it: Spectraline's "
            "extras seabreeze, modbus, opcua and gpio bring what its own drivers need."
        ) from None
    if create is None:
        raise InputError(
            f"There is no {node} of kind {kind!r}. Check its spelling in the line file, or "
            f"install the plug-in that adds it to the entry points {group}."
        )
    return create
