"""From counts to outlet: a simulated USB2000+ and a simulated PLC, around the real line.

python -m benchmarks.spectrometer
"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from tests.support.plcs import ModbusPlc, OpcuaPlc
from tests.support.rig import Rig, brightness_model, light_of, outlet_of

EGGS = {"integration_ms": 100, "scans": 5, "items_per_hour": 4800}
FAST = {"integration_ms": 1, "items_per_hour": 360_000}
CASES = ((EGGS, "modbus", 12), (FAST, "modbus", 800), (FAST, "opcua", 800), (FAST, "gpio", 800))


def run(instrument, actuator, count):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        plc = stack.enter_context(ModbusPlc(scan_s=0.001))
        if actuator == "gpio":
            sorter = {"kind": "gpio", "pins": {"1": 17, "2": 27, "3": 22}, "pulse_ms": 4}
        else:
            sorter = (plc if actuator == "modbus" else stack.enter_context(OpcuaPlc())).settings
        instrument = instrument | {"trigger": plc.settings | {"poll_ms": 1}}
        rig = Rig(folder, instrument, sorter | {"travel_ms": 1000}, brightness_model())
        stack.enter_context(rig).scene.lamp = 100 / instrument["integration_ms"]
        rig.take_references()
        return rig.run_belt(plc, range(1, count + 1), 3600 / instrument["items_per_hour"])


def is_mistaken(item):
    number, value = item["item_number"], item["predictions"][0]["value"]
    return abs(value - light_of(number)) > 0.003 or item["outlet"] != outlet_of(number)


def main():
    sys.setswitchinterval(0.0002)  # The PLCs share this process, and must keep time.
    print(
        "| Items/h | Scans | Actuator | Items | Graded | Mistaken | Confirmed | p50 ms | p99 ms |"
    )
    print("|--:|---|---|--:|--:|--:|--:|--:|--:|")
    for instrument, actuator, count in CASES:
        items = run(instrument, actuator, count)
        graded = [item for item in items if item["status"] == "ok"]
        cells = (
            f"{instrument['items_per_hour']:,}",
            f"{instrument.get('scans', 1)} × {instrument['integration_ms']} ms",
            actuator,
            len(items),
            len(graded),
            sum(map(is_mistaken, graded)),
            sum(item["confirmed"] for item in items),
            *np.percentile([item["latency_ms"] for item in graded], [50, 99]).round(1),
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
