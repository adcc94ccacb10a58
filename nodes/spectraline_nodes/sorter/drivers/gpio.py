"""A pin for each gate. With every pin off, items go to the fail-safe outlet."""

import heapq
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from spectraline_nodes.hardware.alarms import Alarms
from spectraline_nodes.hardware.pins import OutputDevice, explained
from spectraline_nodes.sorter.driver import Action, Gate
from spectraline_schemas.line.actuators import Gpio


class Pins:
    def __init__(self, settings: Gpio, gate: Gate) -> None:
        self._settings, self._gate, self._alarms = settings, gate, Alarms(gate.alarm)
        self._pulse_ns = round(settings.pulse_ms * 1e6)
        with ExitStack() as outputs:

            def output(pin: int | str) -> OutputDevice:
                with explained(pin):
                    device = OutputDevice(pin, active_high=settings.active_high)
                outputs.callback(device.close)
                outputs.callback(device.off)
                return device

            self._pins = {outlet: output(pin) for outlet, pin in settings.pins.items()}
            self._heart = None if settings.heartbeat_pin is None else output(settings.heartbeat_pin)
            self._outputs = outputs.pop_all()
        self._further_ns = {outlet: round(ms * 1e6) for outlet, ms in settings.further_ms.items()}
        self._pulsing: dict[int, Action] = {}
        self._events: list[tuple[int, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._changed, self._closing = threading.Condition(), False
        self._thread = threading.Thread(target=self._run, name="gpio", daemon=True)
        self._thread.start()

    def act(self, actions: Sequence[Action]) -> None:
        with self._changed:
            for action in actions:
                first_gate_ns = action.due_ns - self._further_ns.get(action.outlet, 0)
                for outlet in self._pins.keys() - {action.outlet}:
                    at_ns = first_gate_ns + self._further_ns.get(outlet, 0)
                    self._schedule(at_ns, partial(self._let_pass, outlet))
                self._schedule(action.due_ns, partial(self._start, action))
            self._changed.notify()

    def beat(self) -> None:
        if self._heart:
            self._heart.toggle()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join()
        self._outputs.close()
        self._gate.confirm(list(self._pulsing.values()), False)

    def _schedule(self, at_ns: int, event: Callable[[], None]) -> None:
        with self._changed:
            heapq.heappush(self._events, (at_ns, next(self._order), event))

    def _run(self) -> None:
        while event := self._next_event():
            try:
                event()
            except Exception as error:
                self._alarms.flash("gpio", f"A pin could not be set: {error}.")

    def _next_event(self) -> Callable[[], None] | None:
        with self._changed:
            while not self._closing:
                wait_ns = self._events[0][0] - time.monotonic_ns() if self._events else 10**9
                if wait_ns <= 0:
                    return heapq.heappop(self._events)[2]
                self._alarms.expire()
                self._changed.wait(min(wait_ns / 1e9, 1))
        return None

    def _start(self, action: Action) -> None:
        if action.outlet not in self._pins:
            self._gate.confirm([action], action.outlet == self._settings.fail_safe)
        elif time.monotonic_ns() - action.due_ns > self._settings.tolerance_ms * 1e6:
            self._spoil(
                action, "A pulse was left out, since its item had passed. Lighten the load."
            )
        else:
            self._pins[action.outlet].on()
            self._schedule(time.monotonic_ns() + self._pulse_ns, partial(self._end, action))
            if before := self._pulsing.get(action.outlet):
                self._gate.confirm([before], True)
            self._pulsing[action.outlet] = action

    def _end(self, action: Action) -> None:
        if self._pulsing.get(action.outlet) is action:
            self._pins[action.outlet].off()
            self._gate.confirm([self._pulsing.pop(action.outlet)], True)

    def _let_pass(self, outlet: int) -> None:
        """An item that is bound elsewhere is at this gate, so the pulse before it must end."""
        if action := self._pulsing.pop(outlet, None):
            self._pins[outlet].off()
            if time.monotonic_ns() - action.due_ns >= self._pulse_ns / 2:
                self._gate.confirm([action], True)
            else:
                self._spoil(action, "The next item cut a pulse short. Lower pulse_ms.")

    def _spoil(self, action: Action, why: str) -> None:
        self._gate.confirm([action], False)
        self._alarms.flash("unconfirmed", why)


create = Pins
