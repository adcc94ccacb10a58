"""Simulated spectrometers behind pyusb, on which python-seabreeze's own driver runs.

The wire format is the driver's. The timing and the faults are assumptions about firmware.
`python -m tests.support.usb SCENE ARGUMENTS…` is `spectraline` with a USB2000+ attached.
"""

import errno
import struct
import sys
import threading
import time
from array import array
from collections import deque
from types import SimpleNamespace

import numpy as np
import usb.backend
import usb.backend.libusb1
from usb.core import USBError, USBTimeoutError

COMMANDS, REPLIES, FRAMES = 0x01, 0x81, 0x82
DARK, LAMP_PER_MS = 1500, 400


class Scene:
    """What the detector sees, and what ails it. In a file, another process can change it."""

    FIELDS = ("light", "lamp", "unplugged", "stalled", "stale_bytes")

    def __init__(self, path=None):
        fresh = path is None or not path.exists()
        size = len(self.FIELDS)
        values = np.memmap(path, float, "w+" if fresh else "r+", shape=size) if path else None
        self.__dict__.update(path=path, values=np.zeros(size) if values is None else values)
        if fresh:
            self.light = self.lamp = 1

    def __getattr__(self, name):
        return float(self.values[self.FIELDS.index(name)])

    def __setattr__(self, name, value):
        self.values[self.FIELDS.index(name)] = value


class Usb2000Plus:
    product, pixels, step_us, flip = 0x101E, 2048, 1, 0
    calibration = (340, 0.38, -2e-5, 0)

    def __init__(self, serial="VIS-1", scene=None):
        self.serial, self.scene = serial, scene or Scene()
        self.fpga, self.saturation, self.nonlinearity = 0x2000, 0, (0.9, 2e-6)
        self.temperature_c, self.cools = 25, True
        self.refusal = None
        """The errno with which it refuses to be configured."""
        self.spoil = deque()
        """Functions, each of which turns one frame's bytes into the transfers that arrive."""
        self.resets, self.modes = 0, []
        self.wire = threading.Condition()
        self.waiting = {REPLIES: deque(), FRAMES: deque()}
        self.forget()

    def forget(self):
        self.integration_ms = self.mode = self.requests = self.cooling = 0
        self.exposure = self.last = None

    @property
    def wavelengths_nm(self):
        return np.polyval(self.calibration[::-1], np.arange(self.pixels))

    def counts(self, light, integration_ms):
        pixel = np.arange(self.pixels)
        lamp = np.where(pixel > 30, 0.6 + 0.4 * np.sin(np.pi * pixel / self.pixels), 0)
        counts = DARK + pixel % 7 + LAMP_PER_MS * self.scene.lamp * integration_ms * light * lamp
        return np.minimum(counts, self.saturation or 65_535).round()

    def edge(self):
        """A pulse on the trigger input. It is lost unless a request is open."""
        with self.wire:
            if self.requests:
                self.requests -= 1
                self.send(self.counts(self.scene.light, self.integration_ms))

    def send(self, counts):
        frame = (counts.astype("<u2") ^ self.flip).tobytes() + b"\x69"
        self.waiting[FRAMES] += self.spoil.popleft()(frame) if self.spoil else [frame]
        self.wire.notify_all()

    def run_free(self):
        """A frame takes its time. After a pause or a new exposure, the first one is stale."""
        now_s = time.monotonic()
        if self.mode or not self.requests or self.scene.stalled:
            return
        if self.exposure is None:
            self.exposure = (now_s + self.integration_ms / 1000, self.scene.light)
        if now_s >= self.exposure[0]:
            light, integration_ms = (self.exposure[1] + self.scene.light) / 2, self.integration_ms
            old_light, old_ms = self.last or (0.123, 3 * integration_ms)
            is_stale = (
                self.last is None or self.exposure[1] != old_light or old_ms != integration_ms
            )
            self.last = (self.scene.light, integration_ms)
            self.requests, self.exposure = self.requests - 1, None
            self.send(self.counts(*((old_light, old_ms) if is_stale else (light, integration_ms))))

    def obey(self, packet):
        reply = self.waiting[REPLIES].append
        match packet[0], packet[1:]:
            case 0x01, _:
                self.forget()
            case 0x02, body:
                self.integration_ms = int.from_bytes(body, "little") * self.step_us / 1000
            case 0x05, body:
                reply(packet + self.slot(body[0]).ljust(15, b"\0"))
            case 0x09, _:
                assert self.integration_ms, "a spectrum was requested before its time was set"
                self.requests += 1
                self.run_free()
            case 0x0A, body:
                assert not self.mode, "leaving a triggered mode can hang the firmware"
                self.mode = body[0]
                self.modes.append(self.mode)
            case 0x6B, body:
                reply(body + self.fpga.to_bytes(2, "little"))
            case 0x71, body:
                self.cooling = body[0]
            case 0x72, _:
                assert not self.requests, "the cooler was read while a frame was awaited"
                if self.cooling and self.cools:
                    self.temperature_c = self.set_point_c
                reply(struct.pack("<h", round(self.temperature_c * 10)))
            case 0x73, body:
                self.set_point_c = struct.unpack("<h", body)[0] / 10
            case 0xFE, _:
                reply(bytes(14) + b"\x80\0")
            case _:
                raise AssertionError(f"unknown command {packet!r}")

    def slot(self, number):
        if number == 17:
            return bytes(4) + self.saturation.to_bytes(4, "little")
        slots = [self.serial, *self.calibration, "", *self.nonlinearity]
        return str(len(self.nonlinearity) - 1 if number == 14 else slots[number]).encode()


class NirQuest512(Usb2000Plus):
    product, pixels, step_us, flip = 0x1026, 512, 1000, 0x8000
    calibration = (900, 1.6, -1e-4, 0)


class Descriptor(SimpleNamespace):
    def __getattr__(self, name):
        return 0


class Backend(usb.backend.IBackend):
    def __init__(self, *units):
        self.units = list(units)

    def enumerate_devices(self):
        return [unit for unit in self.units if not unit.scene.unplugged]

    def get_device_descriptor(self, unit):
        address = self.units.index(unit) + 2
        return Descriptor(
            idVendor=0x2457, idProduct=unit.product, bus=1, address=address, bNumConfigurations=1
        )

    def get_configuration_descriptor(self, unit, index):
        return Descriptor(bConfigurationValue=1, bNumInterfaces=1)

    def get_interface_descriptor(self, unit, index, alternative, configuration):
        return [Descriptor(bNumEndpoints=3)][alternative]

    def get_endpoint_descriptor(self, unit, index, *_):
        address = (COMMANDS, REPLIES, FRAMES)[index]
        return Descriptor(bEndpointAddress=address, bmAttributes=2, wMaxPacketSize=512)

    def open_device(self, unit):
        if unit.scene.unplugged:
            unit.forget()
            raise USBError("No such device", errno=errno.ENODEV)
        return unit

    def set_configuration(self, unit, value):
        if unit.refusal:
            raise USBError("Refused", errno=unit.refusal)
        if size := int(unit.scene.stale_bytes):
            unit.scene.stale_bytes = 0
            for queue in unit.waiting.values():
                queue.append(b"\x69" * size)

    def get_configuration(self, unit):
        return 1

    def claim_interface(self, *_):
        pass

    release_interface = close_device = claim_interface

    def reset_device(self, unit):
        """It withdraws requests but, to be hard on the driver, keeps what was already sent."""
        self.open_device(unit).resets += 1
        unit.forget()

    def bulk_write(self, unit, endpoint, interface, data, timeout_ms):
        with unit.wire:
            self.open_device(unit).obey(data.tobytes())
        return len(data)

    def bulk_read(self, unit, endpoint, interface, buffer, timeout_ms):
        end_s, waiting = time.monotonic() + timeout_ms / 1000, unit.waiting[endpoint]
        with unit.wire:
            while True:
                self.open_device(unit).run_free()
                if waiting:
                    transfer = waiting.popleft()[: len(buffer)]
                    buffer[: len(transfer)] = array("B", transfer)
                    return len(transfer)
                if (now_s := time.monotonic()) > end_s:
                    raise USBTimeoutError("Operation timed out", errno=errno.ETIMEDOUT)
                ready_s = unit.exposure[0] if unit.exposure and not unit.scene.stalled else end_s
                unit.wire.wait(min(ready_s - now_s, end_s - now_s, 0.02))


def command(scene):
    return [sys.executable, "-m", "tests.support.usb", scene.path]


if __name__ == "__main__":
    from pathlib import Path

    from spectraline.main import main

    backend = Backend(Usb2000Plus(scene=Scene(Path(sys.argv.pop(1)))))
    usb.backend.libusb1.get_backend = lambda: backend
    main()
