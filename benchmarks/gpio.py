"""How late GPIO pulses start, on gpiozero's mock pins, beside a script with a timer for each item.

python -m benchmarks.gpio [--seconds S]
"""

import argparse
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from gpiozero import OutputDevice
from gpiozero.pins.mock import MockFactory

from tests.support.pins import rises
from tests.support.rig import Rig, brightness_model

RATE, TRAVEL_MS, PULSE_MS = 100, 400, 4


def ours(seconds):
    """The sorter's own process, while the whole line grades and archives simulated eggs."""
    instrument = {"kind": "simulator", "rate": RATE, "items": RATE * seconds}
    sorter = {"kind": "gpio", "pins": {"1": 17}, "outlets": {"AA": 1, "B": 1}}
    sorter |= {"travel_ms": TRAVEL_MS, "pulse_ms": PULSE_MS}
    with (
        tempfile.TemporaryDirectory() as folder,
        Rig(Path(folder), instrument, sorter, brightness_model(grades="AA>=0.5,B")) as rig,
    ):
        rig.until(lambda: len(rig.sorted) == RATE * seconds, 60 + seconds)
        rig.close()
        starts_s = rig.rises()["GPIO17"]
    passed_s = {item["sequence"]: item["clock_ns"] / 1e9 for item in rig.triggered}
    dues_s = [
        passed_s[item["sequence"]] + TRAVEL_MS / 1000 for item in rig.sorted if item["outlet"]
    ]
    return errors_ms(dues_s, starts_s)


def timers(seconds):
    """The usual script, with nothing else to do."""
    gate, dues_s = OutputDevice(17, pin_factory=MockFactory()), []

    def pulse():
        gate.on()
        time.sleep(PULSE_MS / 1000)
        gate.off()

    for _ in range(RATE * seconds):
        dues_s.append(time.monotonic() + TRAVEL_MS / 1000)
        threading.Timer(TRAVEL_MS / 1000, pulse).start()
        time.sleep(1 / RATE)
    time.sleep(2 * TRAVEL_MS / 1000)
    return errors_ms(dues_s, rises(gate.pin))


def errors_ms(dues_s, starts_s):
    """From each item's time to the nearest pulse, so that one left out counts as an error."""
    return np.abs(np.subtract.outer(dues_s, starts_s)).min(axis=1) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20)
    seconds = parser.parse_args().seconds
    print(f"| At {RATE} items/s | Pulses | p50 ms | p99 ms | Worst ms |\n|---|--:|--:|--:|--:|")
    for name, run in (
        ("Spectraline, whole line", ours),
        ("A `Timer` an item, idle", timers),
    ):
        errors = run(seconds)
        figures = " | ".join(f"{ms:.2f}" for ms in np.percentile(errors, [50, 99, 100]))
        print(f"| {name} | {len(errors):,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
