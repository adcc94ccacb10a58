"""The console node."""

import os

from starlette.types import ASGIApp

from spectraline_nodes.bus import Bus
from spectraline_nodes.console.guard import Guard
from spectraline_nodes.console.password import read_password
from spectraline_nodes.console.server import WebServer
from spectraline_nodes.roll import Roll
from spectraline_schemas.line.console import Console

NICENESS = 10


def start(bus: Bus) -> None:
    settings = bus.line.console or Console()
    os.nice(NICENESS)
    password = read_password(settings, bus.line.line)
    roll = Roll(bus)

    def build() -> ASGIApp:
        from fastapi import FastAPI
        from nicegui import ui

        @ui.page("/")
        def page() -> None:
            for status in roll.statuses():
                ui.label(f"{status.node}: {status.state}")

        ui.run_with(app := FastAPI(openapi_url=None), show_welcome_message=False)
        return Guard(app, password, settings.port)

    bus.on_stop.append(WebServer(settings, build, bus.stop).stop)
