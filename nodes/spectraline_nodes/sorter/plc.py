"""The handshake with a PLC, whatever carries it. docs/plc.md describes the PLC's side."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from spectraline_nodes.hardware.alarms import Alarms
from spectraline_nodes.sorter.driver import Action, Gate
from spectraline_schemas.line.actuators import Plc

SLOTS = 8
"""Commands in one handshake, so that a slow scan cycle does not limit the rate."""
STOPPED = 0
"""The heartbeat of a sorter that has left."""
IDLE_POLL_S, ECHO_POLL_S, RETRY_S = 0.05, 0.002, 0.5


class Command(NamedTuple):
    item: int = 0
    outlet: int = 0
    due_ms: int = 0
    """On the PLC's own clock, so that a command which is read late is not carried out late."""


class Block(NamedTuple):
    sequence: int
    by_encoder: bool
    pulse_ms: int
    commands: Sequence[Command]

    @property
    def slots(self) -> list[Command]:
        return [*self.commands, *[Command()] * (SLOTS - len(self.commands))]


class Answer(NamedTuple):
    clock_ms: int
    echo: int
    refused: int
    """A bit for each slot of the echoed block."""


class Connection(Protocol):
    """Each method connects if it must, and raises ConnectionError with the cause and the cure."""

    name: str

    def answer(self) -> Answer: ...

    def write_heartbeat(self, count: int) -> None: ...

    def write_block(self, block: Block) -> None:
        """The sequence number must not be seen before the rest."""

    def close(self) -> None: ...


def following(count: int) -> int:
    """The next of 1 to 65,535. Zero is what a PLC holds after a restart."""
    return count % 65_535 + 1


class PlcClock:
    """The PLC's 32-bit millisecond clock, as an offset from ours."""

    def __init__(self) -> None:
        self._offsets_ms: deque[float] = deque(maxlen=20)
        self._unwrapped_ms: int | None = None
        self.ticked = False
        self.changed_s = time.monotonic()

    def note(self, clock_ms: int) -> None:
        previous_ms = clock_ms if self._unwrapped_ms is None else self._unwrapped_ms
        step_ms = (clock_ms - previous_ms) % 2**32
        if step_ms >= 2**31:
            raise ConnectionError("its clock went back, as after a restart")
        self._unwrapped_ms = previous_ms + step_ms
        if step_ms:
            self.ticked, self.changed_s = True, time.monotonic()
            self._offsets_ms.append(self._unwrapped_ms - time.monotonic_ns() / 1e6)

    def at(self, clock_ns: int) -> int:
        # A reading is always a little old when it arrives, so the largest offset is the truest.
        return round(clock_ns / 1e6 + max(self._offsets_ms)) % 2**32


class PlcActuator:
    def __init__(self, settings: Plc, gate: Gate, connection: Connection) -> None:
        self._settings, self._gate, self._connection = settings, gate, connection
        self._alarms = Alarms(gate.alarm)
        self._waiting: deque[Action] = deque()
        self._heartbeat = self._heartbeat_written = self._sequence = STOPPED
        self._clock = PlcClock()
        self._wake, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="plc", daemon=True)
        self._thread.start()

    def act(self, actions: Sequence[Action]) -> None:
        self._waiting += actions
        self._wake.set()

    def beat(self) -> None:
        self._heartbeat = following(self._heartbeat)

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join(5)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._serve()
            except Exception as error:  # Whatever it is, this thread must outlive it.
                text = f"Items fail safe, since the PLC at {self._connection.name} is out: {error}."
                self._alarms.set("plc", text)
                self._connection.close()
                self._closing.wait(RETRY_S)
                self._give_up_on_passed()
        with suppress(ConnectionError):
            self._connection.write_heartbeat(STOPPED)
        self._connection.close()
        self._gate.confirm(list(self._waiting), False)

    def _serve(self) -> None:
        """From one connection to its loss."""
        self._clock = PlcClock()
        echo = self._poll().echo
        self._sequence = following(self._sequence or echo)
        if self._sequence == echo:
            self._sequence = following(echo)
        self._hand_over([])  # Withdraws any block that the PLC has not yet read.
        while not self._clock.ticked:
            time.sleep(ECHO_POLL_S)
            self._poll()
        self._alarms.set("plc", None)
        while self._waiting or not self._closing.is_set():
            self._wake.clear()
            self._give_up_on_passed()
            if self._waiting:
                self._send([self._waiting.popleft() for _ in range(min(len(self._waiting), SLOTS))])
            else:
                self._poll()
                self._wake.wait(IDLE_POLL_S)

    def _send(self, actions: list[Action]) -> None:
        if self._settings.tracking == "encoder":
            if unnamed := [action for action in actions if action.item_number is None]:
                self._drop(unnamed, "had no item number for the encoder. Trigger from the PLC")
            actions = [action for action in actions if action.item_number is not None]
        commands = [
            Command(
                (action.sequence if action.item_number is None else action.item_number) % 2**32,
                action.outlet,
                self._clock.at(action.due_ns),
            )
            for action in actions
        ]
        self._sequence = following(self._sequence)
        try:
            refused = self._hand_over(commands)
        except ConnectionError:
            self._gate.confirm(actions, False)  # Never sent again: the PLC may have them.
            raise
        self._gate.confirm([a for slot, a in enumerate(actions) if not refused >> slot & 1], True)
        if refused:
            self._drop(
                [a for slot, a in enumerate(actions) if refused >> slot & 1],
                "was refused by the PLC. Check travel_ms, lead_ms and the outlets",
            )

    def _hand_over(self, commands: Sequence[Command]) -> int:
        """Write a block, wait for its echo, and return the bits of the refused commands."""
        settings = self._settings
        self._write_heartbeat()
        self._connection.write_block(
            Block(self._sequence, settings.tracking == "encoder", settings.pulse_ms, commands)
        )
        end_s = time.monotonic() + settings.timeout_ms / 1000
        while True:
            overdue = time.monotonic() > end_s
            if (answer := self._poll()).echo == self._sequence:
                return answer.refused
            if overdue:
                raise ConnectionError("it did not echo a command; is its program running?")
            time.sleep(ECHO_POLL_S)

    def _poll(self) -> Answer:
        answer = self._connection.answer()
        self._clock.note(answer.clock_ms)
        if time.monotonic() - self._clock.changed_s > self._settings.watchdog_ms / 1000:
            raise ConnectionError("its clock stands still; is its program running?")
        self._write_heartbeat()
        return answer

    def _write_heartbeat(self) -> None:
        if (count := self._heartbeat) != self._heartbeat_written:
            self._connection.write_heartbeat(count)
            self._heartbeat_written = count

    def _give_up_on_passed(self) -> None:
        self._alarms.expire()
        passed = []
        while self._waiting and self._waiting[0].due_ns < time.monotonic_ns():
            passed.append(self._waiting.popleft())
        if passed:
            self._drop(passed, "reached the gate before the PLC could be told")

    def _drop(self, actions: Sequence[Action], why: str) -> None:
        self._gate.confirm(actions, False)
        self._alarms.flash("unconfirmed", f"An item {why}.")
