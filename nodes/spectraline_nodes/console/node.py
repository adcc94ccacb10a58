"""The console node."""

from starlette.types import ASGIApp

from spectraline_data.arrow import do_without_pandas
from spectraline_nodes import host
from spectraline_nodes.bus import Bus
from spectraline_nodes.console.guard import Guard
from spectraline_nodes.console.password import read_password
from spectraline_nodes.console.server import WebServer
from spectraline_nodes.console.watch import Watch
from spectraline_schemas.line.console import Console


def start(bus: Bus) -> None:
    settings = bus.line.console or Console()
    host.give_way()
    do_without_pandas()
    password = read_password(settings, bus.line.line)
    watch = Watch(bus)

    def build() -> ASGIApp:
        # NiceGUI takes a second to import, in which the bus's thread is already listening.
        from spectraline_nodes.console.site import build_site

        return Guard(build_site(watch, settings), password, settings.port)

    bus.on_stop.append(WebServer(settings, build, bus.stop).stop)
