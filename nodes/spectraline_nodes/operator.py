"""Asking things of a running line."""

import getpass
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.catalogue import ONE_A_LANE, Process
from spectraline_nodes.roll import SILENCE_NS
from spectraline_schemas import topics
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import Line
from spectraline_schemas.manifest import STAGES
from spectraline_schemas.messages.commands import AnyAction, Deploy, Reply, Request, Rollback
from spectraline_schemas.messages.status import LaneState, NodeStatus

CONNECT_S = 3
RETAINED_S = 0.2
"""For the broker to send what it has kept."""
GLANCE_S = 0.03
"""The same on a local network, for nodes that must start quickly and whose twins raise an alarm."""
REPLY_S = 90


@contextmanager
def connect(line: Line, account: str | None = None) -> Iterator[Bus]:
    with closing(Bus(line, account=account)) as bus:
        bus.run_until(lambda: bus.connected or bus.refused, CONNECT_S)
        if bus.refused:
            raise InputError(bus.problem)
        if not bus.connected:
            problem = bus.problem or "The broker does not answer."
            raise InputError(f"{problem} Is line {line.line!r} running?")
        yield bus


def find_running(
    line: Line,
    processes: Iterable[Process],
    account: str | None = None,
    instance: str = "all",
    retained_s: float = RETAINED_S,
) -> Process | None:
    """One of these that reports to the line's broker, from whatever machine or folder.

    None too if there is no telling.
    """
    wanted = {(process.node, process.instance): process for process in processes}
    claimed, live = list[Process](), list[Process]()

    def reported(delivery: Delivery[NodeStatus]) -> None:
        status = delivery.message
        if status.state == "running" and (process := wanted.get((status.node, status.instance))):
            (claimed if delivery.retained else live).append(process)

    with suppress(InputError), closing(Bus(line, None, instance, account)) as bus:
        bus.subscribe(topics.STATUS, reported)
        bus.run_until(lambda: bus.connected or bus.problem, CONNECT_S)
        if bus.connected and bus.run_until(lambda: claimed, retained_s):
            bus.run_until(lambda: live, SILENCE_NS / 1e9)
    return next(iter(live), None)


def refuse_twin(line: Line, process: Process) -> None:
    """Two would take turns on the broker, and one belt's grades could move the other's gates."""
    is_middle = process.node in (*STAGES, "middle")
    wait_s = GLANCE_S if is_middle else RETAINED_S
    if find_running(line, [process], process.node, process.instance, wait_s):
        owner = f"Lane {process.lane}" if process.lane else f"Line {line.line!r}"
        place = f" on {line.broker}" if line.broker else ""
        cure = "Stop that one"
        if process.node in ONE_A_LANE:
            cure += ", or choose another --lane"
        elif is_middle:
            cure += ", or give each a --replica name of its own"
        raise InputError(f"{owner} already has its {process.node}{place}. {cure}.")


def lot_attributes(entries: Iterable[str]) -> dict[str, str]:
    """From texts such as `supplier=Hof`."""
    pairs = [entry.partition("=") for entry in entries if entry.strip()]
    if not all(key.strip() and equals for key, equals, _ in pairs):
        raise InputError("Write each attribute as KEY=VALUE, such as supplier=Hof.")
    return {key.strip(): value.strip() for key, _, value in pairs}


class Requests:
    """Sends actions to instruments, and matches their replies."""

    def __init__(self, bus: Bus, by: str | None = None) -> None:
        self._bus, self._by = bus, by or getpass.getuser()
        self._waiting: dict[str, Callable[[Reply], object]] = {}
        self._accepted: set[str] = set()
        bus.subscribe(topics.REPLY, self._replied)

    def send(self, lane: str, action: AnyAction, then: Callable[[Reply], object]) -> None:
        """`then` is called once, with a refusal if the instrument stays silent."""
        request = Request(by=self._by, do=action)
        self._waiting[request.id] = then
        self._bus.publish(topics.REQUEST, request, lane=lane)

        def give_up(even_if_accepted: bool) -> None:
            if even_if_accepted or request.id not in self._accepted:
                text = f"The instrument of lane {lane} does not answer; see `spectraline status`."
                if not getattr(action, "check_only", False):
                    text += " It may still do as asked, so look before you ask again."
                self._finish(Reply(id=request.id, ok=False, text=text))

        self._bus.later(10, lambda: give_up(False))
        self._bus.later(REPLY_S, lambda: give_up(True))

    def ask(self, lane: str, action: AnyAction) -> Reply:
        """Wait for the reply. A refusal is raised as InputError."""
        if not (reply := self._await(lane, action)).ok:
            raise InputError(reply.text)
        return reply

    def ask_lanes(self, lanes: list[str], action: AnyAction) -> Iterator[str]:
        """What each lane says, in turn. A model that one refuses leaves every lane as it is."""
        chosen = lanes
        if isinstance(action, Deploy | Rollback):
            chosen, action = self._prepare(lanes, action)
        for lane in chosen:
            yield _said(lanes, lane, self._await(lane, action))

    def _prepare(self, lanes: list[str], action: Deploy | Rollback) -> tuple[list[str], AnyAction]:
        """Do all that can be slow or refused, while giving up still changes nothing.

        Returns the lanes to switch, and how. A rollback is for those of the latest deployment.
        """
        heard: list[NodeStatus] = []  # The retained ones come before the first reply.
        self._bus.subscribe(topics.STATUS, lambda got: heard.append(got.message), node="instrument")
        checks, check = dict[str, Reply](), action.model_copy(update={"check_only": True})
        for lane in lanes:
            checks[lane] = reply = self._await(lane, check)
            if isinstance(action, Deploy) or not reply.details:
                _said(lanes, lane, reply)
        numbers = {
            lane: LaneState.model_validate(checks[lane].details).deployment for lane in lanes
        }
        latest = max(numbers.values())
        if isinstance(action, Deploy):
            elsewhere = (state.deployment for status in heard for state in status.lanes.values())
            return lanes, action.model_copy(update={"number": max([latest, *elsewhere]) + 1})
        chosen = [lane for lane in lanes if numbers[lane] == latest]
        for lane in chosen:
            _said(lanes, lane, checks[lane])
        return chosen, action

    def _await(self, lane: str, action: AnyAction) -> Reply:
        replies: list[Reply] = []
        self.send(lane, action, replies.append)
        self._bus.run_until(lambda: replies)
        return replies[0]

    def _replied(self, delivery: Delivery[Reply]) -> None:
        if delivery.message.done:
            self._finish(delivery.message)
        elif delivery.message.id in self._waiting:
            self._accepted.add(delivery.message.id)

    def _finish(self, reply: Reply) -> None:
        self._accepted.discard(reply.id)
        if then := self._waiting.pop(reply.id, None):
            then(reply)


def _said(lanes: list[str], lane: str, reply: Reply) -> str:
    """One of these lanes' answer. A refusal is raised as InputError."""
    is_named = len(lanes) == 1 or reply.text.startswith("Lane")
    text = reply.text if is_named else f"Lane {lane}: {reply.text}"
    if not reply.ok:
        raise InputError(text)
    return text
