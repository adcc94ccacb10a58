"""A whole line of real processes around a simulated USB2000+. An item's grade is its brightness."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import numpy as np

from spectraline_models.runtime.model import Model
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.steps import chain
from spectraline_nodes.operator import Requests, connect
from spectraline_schemas import topics
from spectraline_schemas.line import read_line
from spectraline_schemas.manifest import NumericTarget
from spectraline_schemas.messages.commands import TakeReference
from tests.support import lines, usb
from tests.support.commands import ROOT, spectraline

OUTLETS = {"AA": 1, "A": 2, "B": 3}


def light_of(number):
    """Far from that of the items around it, and from the grade limits."""
    return (0.2, 0.5, 0.8)[number % 3] + 0.02 * (number % 5)


def outlet_of(number):
    return 3 - number % 3


def brightness_model(quantity="transmittance", grades="AA>=0.7,A>=0.4,B"):
    mean = Operation("affine", {"weights": np.full((500, 1), 1 / 500), "offset": np.zeros(1)})
    return Model.from_steps(
        np.arange(501.0, 1001.0),
        chain({"classifier": [mean]}, "y"),
        [NumericTarget(name="brightness", output="y", half_width=0.01)],
        quantity=quantity,
        grades=grades,
    )


class Rig(ExitStack):
    def __init__(self, folder, instrument, sorter, model, env=None):
        super().__init__()
        self.folder, self.scene = folder, usb.Scene(folder / "scene")
        self._settings = ({"kind": "seabreeze"} | instrument, {"outlets": OUTLETS} | sorter)
        self._model, self._env = model, env
        self.triggered, self.sorted, self.statuses, self.raised = [], [], {}, set()

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    def _start(self):
        keys = {"broker": self.enter_context(lines.mosquitto(self.folder)), "combine_middle": True}
        if self._model:
            self._model.save(self.folder / "test.model")
            keys["model"] = "test.model"
        self.line_file = lines.write_line(self.folder, *self._settings, **keys)
        self.bus = bus = self.enter_context(connect(read_line(self.line_file)))
        self.requests = Requests(bus)
        bus.subscribe(topics.TRIGGER, lambda got: self.triggered.extend(got.message.items))
        bus.subscribe(topics.SORTED, lambda got: self.sorted.extend(got.message.items))
        bus.subscribe(topics.STATUS, self._reported)
        pongs = []
        bus.subscribe(topics.PONG, pongs.append)
        self.nodes = {}
        for name, command in {
            "archiver": lines.SPECTRALINE,
            "middle": lines.SPECTRALINE,
            "sorter": [sys.executable, "-m", "tests.support.pins", self.folder / "pins.json"],
            "instrument": usb.command(self.scene),
        }.items():
            node = lines.process(*command, "node", name, self.line_file, cwd=ROOT, env=self._env)
            self.nodes[name] = self.enter_context(node)
        self.until(lambda: len(self.statuses) == 4 and len(pongs) > 3)
        self.until(lambda: not self._model or self.statuses["middle"].models)

    def _reported(self, delivery):
        self.statuses[delivery.message.node] = delivery.message
        self.raised |= self.alarms

    @property
    def alarms(self):
        return {name for status in self.statuses.values() for name in status.alarms}

    def until(self, condition, timeout_s=60):
        assert self.bus.run_until(condition, timeout_s), (self.statuses, self.sorted[-3:])

    def idle(self, seconds):
        self.bus.run_until(lambda: False, seconds)

    def command(self, *arguments, **options):
        """Run `spectraline`, and keep hearing the line meanwhile."""
        with ThreadPoolExecutor() as pool:
            result = pool.submit(spectraline, *arguments, **options)
            result.add_done_callback(lambda _: self.bus.call(lambda: None))
            self.until(result.done)
        return result.result()

    def take_references(self):
        for kind, self.scene.light in (("dark", 0), ("white", 1)):
            self.requests.ask("1", TakeReference(kind=kind))

    def run_belt(self, plc, numbers, period_s):
        """Each item comes into view, and the PLC says so. Returns every item so far."""
        start_s, before = time.monotonic(), len(self.sorted)
        for count, number in enumerate(numbers):
            self.idle(start_s + count * period_s - time.monotonic())
            plc.trigger(number, arrive=partial(setattr, self.scene, "light", light_of(number)))
        self.until(lambda: len(self.sorted) >= before + len(numbers))
        return sorted(self.sorted, key=lambda item: item["sequence"])

    def rises(self):
        """By pin, once the line has stopped."""
        return json.loads((self.folder / "pins.json").read_text())
