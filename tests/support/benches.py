"""Drivers run by themselves, without their nodes."""

import threading
from queue import Queue

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from spectraline_nodes.drivers import create_driver
from spectraline_schemas.line import read_line
from tests.support.lines import write_line


class Alarmed:
    def __init__(self):
        self.alarms, self.raised = {}, {}

    def alarm(self, name, text):
        self.alarms.pop(name, None)
        if text:
            self.alarms[name] = self.raised[name] = text


class Bench(Alarmed):
    def __init__(self, folder, instrument, **sorter):
        super().__init__()
        self.line = read_line(write_line(folder, instrument, sorter))
        self.lane, self.folder = self.line.lane(None), folder / "state"
        self.stopping, self.requests, self.axis = threading.Event(), Queue(), None
        self.driver = create_driver(self.lane.instrument, self)

    def listen(self, topic):
        return self.requests

    def reopened(self, axis):
        self.axis = axis

    def room(self, timeout_s):
        return 512


class Gate(Alarmed):
    def __init__(self, folder, sorter):
        super().__init__()
        self.folder, self.confirmed = folder, {}
        settings = read_line(write_line(folder, None, sorter)).lane(None).sorter
        self.driver = create_driver(settings, self)

    def confirm(self, actions, done):
        for action in actions:
            assert action.sequence not in self.confirmed
            self.confirmed[action.sequence] = done


@pytest.fixture
def pins():
    Device.pin_factory = factory = MockFactory()
    yield factory
    factory.reset()
    Device.pin_factory = None
