"""Making the driver for a `kind`: built in, or from another package's entry point."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from spectraline_schemas.errors import InputError
from spectraline_schemas.line.instrument import InstrumentSettings
from spectraline_schemas.line.kinds import PluginKind
from spectraline_schemas.line.sorter import SorterSettings

ENTRY_POINTS = {"instrument": "spectraline.instruments", "sorter": "spectraline.actuators"}


def create_driver(settings: InstrumentSettings | SorterSettings, node_view: object) -> Any:
    """`node_view` is an instrument's `Bench`, or an actuator's `Gate`."""
    node = "sorter" if isinstance(settings, SorterSettings) else "instrument"
    if isinstance(settings, PluginKind):
        create = _plugged_in(node, settings.kind)
    else:
        create = import_module(f"spectraline_nodes.{node}.drivers.{settings.kind}").create
    return create(settings, node_view)


def _plugged_in(node: str, kind: str) -> Callable[..., Any]:
    from importlib.metadata import entry_points

    for point in entry_points(group=ENTRY_POINTS[node], name=kind):
        try:
            create: Callable[..., Any] = point.load()
        except ModuleNotFoundError as error:
            raise InputError(f"The {node} {kind!r} needs {error.name}; install it.") from None
        return create
    raise InputError(
        f"There is no {node} of kind {kind!r}. Check its spelling in the line file, or "
        f"install the plug-in that adds it to the entry points {ENTRY_POINTS[node]}."
    )
