"""What every page has: the tabs, the choice of lane, the line's state, and a beat."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from nicegui import ui
from pydantic import ValidationError

from spectraline_nodes.console.markup import render
from spectraline_nodes.console.plots import Options
from spectraline_nodes.console.watch import View, Watch
from spectraline_schemas.errors import InputError, explain

BEAT_S = 0.5
TABS = {"Line": "/", "Actions": "/actions", "Item": "/item", "Query": "/query", "Drift": "/drift"}


class Frame:
    view: View
    """The latest."""

    def __init__(self, watch: Watch, tab: str, lane: str) -> None:
        self.line, self._watch, self._tab = watch.line, watch, tab
        self.lane = lane if lane in self.line.lane_names(None) else None
        self.lanes = self.line.lane_names(self.lane)
        self.on_beat: list[Callable[[View], object]] = []
        request = ui.context.client.request
        self.by = f"console at {request.client.host}" if request.client else "console"

    def address(self, tab: str, **parameters: Any) -> str:
        given = {key: value for key, value in ({"lane": self.lane} | parameters).items() if value}
        return TABS[tab] + (f"?{urlencode(given)}" if given else "")

    async def fill(self, build: Callable[[Frame], object]) -> None:
        ui.page_title(f"{self._tab} · {self.line.line} · Spectraline")
        with ui.element("header"):
            tabs = {tab: self.address(tab) for tab in TABS}
            Part("tabs").show(line=self.line.line, tabs=tabs, current=self._tab)
            if len(names := self.line.lane_names(None)) > 1:
                ui.select(
                    {"": "All lanes"} | {name: f"Lane {name}" for name in names},
                    value=self.lane or "",
                    on_change=lambda got: ui.navigate.to(self.address(self._tab, lane=got.value)),
                ).props('dense aria-label="Lane"')
            pulse = Part("pulse")
        self.view = await self._watch.view(self.lane)
        with ui.element("div").classes(f"page {self._tab.lower()}"):
            build(self)

        async def beat() -> None:
            self.view = await self._watch.view(self.lane)
            pulse.show(state=self.view.verdict.state, time=f"{datetime.now():%H:%M:%S}")
            for listener in self.on_beat:
                listener(self.view)

        await beat()
        ui.timer(BEAT_S, beat, immediate=False)

    def one_lane(self) -> str:
        if len(self.lanes) > 1:
            raise InputError("Choose a lane at the top of the page first.")
        return self.lanes[0]


class Part(ui.html):
    """A template on the page. It is sent to the browser only when it has changed."""

    def __init__(self, template: str) -> None:
        super().__init__(sanitize=False)  # The templates escape all that they are given.
        self._template = template
        self.classes(f"part-{template}")

    def show(self, **values: Any) -> None:
        self.set_content(render(self._template, **values))


class Plot(ui.echart):
    def __init__(self) -> None:
        super().__init__({})
        self._shown: Options = {}

    def show(self, options: Options) -> None:
        if options != self._shown:
            self._shown = self.props["options"] = options
            self.update()


class Notice(ui.label):
    """The outcome of the last thing that was asked for in a card."""

    def __init__(self) -> None:
        super().__init__()
        self.props("role=status").classes("notice")

    def say(self, text: str, kind: str = "done") -> None:
        self.set_text(text)
        self.classes(replace=f"notice {kind}")

    def button(self, text: str, work: Callable[[], Awaitable[str]]) -> ui.button:
        return ui.button(text, on_click=lambda: self.report(work))

    async def report(self, work: Callable[[], Awaitable[str]]) -> None:
        if "busy" in self.classes:  # A second tap must not do it twice.
            return
        self.say("Working…", "busy")
        outcome = "That failed; the console's log says why.", "refused"
        try:
            outcome = await work(), "done"
        except InputError as error:
            outcome = str(error), "refused"
        except ValidationError as error:
            outcome = explain(error), "refused"
        finally:
            self.say(*outcome)


@contextmanager
def card(title: str, name: str = "") -> Iterator[None]:
    with ui.element("section").classes(f"card {name}"):
        Part("heading").show(title=title, note="")
        yield


async def confirm(question: str, verb: str) -> bool:
    with ui.dialog() as dialog, ui.element("div").classes("card question"):
        ui.label(question)
        with ui.row():
            ui.button("Cancel", on_click=dialog.close).props("outline")
            ui.button(verb, on_click=lambda: dialog.submit(True))
    answer = await dialog
    dialog.delete()
    return bool(answer)
