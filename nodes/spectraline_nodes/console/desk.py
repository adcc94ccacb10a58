"""The operator's actions. Each has a thread and a connection of its own, as a command would."""

import asyncio
import io
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from spectraline_nodes.bus import Bus
from spectraline_nodes.charting import Charts
from spectraline_nodes.operator import Requests, connect
from spectraline_nodes.sampling import draw
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import Line
from spectraline_schemas.messages.commands import AnyAction
from spectraline_schemas.messages.items import SortedItem

ACCOUNT = "console"


@dataclass
class Draw:
    """Items for the lab, listed as they arrive. It outlives the page that began it."""

    count: int
    items: list[SortedItem] = field(default_factory=list)
    messages: io.StringIO = field(default_factory=io.StringIO)
    is_over: bool = False
    is_cancelled: bool = False


class Desk:
    def __init__(self, line: Line) -> None:
        self._line = line
        self.draws: dict[str, Draw] = {}
        """Each lane's latest."""

    async def ask(self, lanes: list[str], action: AnyAction, by: str) -> str:
        """The lanes' replies. A refusal is raised as InputError, after those that came before."""

        def ask(bus: Bus) -> str:
            said = []
            try:
                for sentence in Requests(bus, by).ask_lanes(lanes, action):
                    said.append(sentence)
            except InputError as error:
                raise InputError("\n".join([*said, str(error)])) from None
            return "\n".join(said)

        return await self._connected(ask)

    async def accept_drift(self, lane: str, by: str) -> None:
        await self._connected(lambda bus: Charts(bus, [lane]).accept(by))

    def begin_draw(self, lane: str, count: int, by: str) -> None:
        if lane in self.draws and not self.draws[lane].is_over:
            raise InputError("A draw is under way. Wait for it, or cancel it.")
        self.draws[lane] = own = Draw(count)

        def gather() -> None:
            try:
                with connect(self._line, ACCOUNT) as bus:
                    bus.every(0.1, lambda: bus.stop() if own.is_cancelled else None)
                    for item in draw(bus, lane, count, own.messages, by):
                        own.items.append(item)
            except InputError as error:
                print("Cancelled." if own.is_cancelled else error, file=own.messages)
            finally:
                own.is_over = True

        threading.Thread(target=gather, name="draw", daemon=True).start()

    async def _connected[T](self, task: Callable[[Bus], T]) -> T:
        def run() -> T:
            with connect(self._line, ACCOUNT) as bus:
                return task(bus)

        return await asyncio.to_thread(run)
