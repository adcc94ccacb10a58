"""The pages, and their addresses."""

from pathlib import Path

from fastapi import FastAPI
from nicegui import run, ui

from spectraline_nodes.console.desk import Desk
from spectraline_nodes.console.pages import actions, drift, item, line, query
from spectraline_nodes.console.pages.frame import Frame
from spectraline_nodes.console.plots import BLUE
from spectraline_nodes.console.watch import Watch
from spectraline_schemas.line.console import Console

STATIC = Path(__file__).with_name("static")


def build_site(watch: Watch, settings: Console) -> FastAPI:
    desk = Desk(watch.line)

    @ui.page("/")
    async def line_page(lane: str = "") -> None:
        await Frame(watch, "Line", lane).fill(line.build)

    @ui.page("/actions")
    async def actions_page(lane: str = "") -> None:
        await Frame(watch, "Actions", lane).fill(lambda frame: actions.build(frame, desk))

    @ui.page("/item")
    async def item_page(lane: str = "", id: str = "", stream: str = "", sequence: int = 0) -> None:
        await Frame(watch, "Item", lane).fill(lambda frame: item.build(frame, id, stream, sequence))

    @ui.page("/query")
    async def query_page(lane: str = "", events: bool = False) -> None:
        await Frame(watch, "Query", lane).fill(lambda frame: query.build(frame, settings, events))

    @ui.page("/drift")
    async def drift_page(lane: str = "") -> None:
        await Frame(watch, "Drift", lane).fill(lambda frame: drift.build(frame, desk))

    ui.add_css((STATIC / "console.css").read_text("utf-8"), shared=True)
    ui.add_css(f"body {{ --q-primary: {BLUE} !important }}", shared=True)
    ui.button.default_props("unelevated no-caps")
    for field in (ui.input, ui.number, ui.textarea, ui.select):
        field.default_props("outlined")
    # NiceGUI's process pool is never used, and any other kind costs a helper process at once.
    run.process_pool_start_method = "fork"
    site = FastAPI(openapi_url=None)
    ui.run_with(
        site,
        favicon=(STATIC / "icon.svg").read_text("utf-8"),
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        message_history_length=50,
        show_welcome_message=False,
    )
    return site
