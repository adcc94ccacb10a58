"""gpiozero's mock pins.

`python -m tests.support.pins LOG ARGUMENTS…` is `spectraline` on them. It ends by writing to LOG
when each pin went high.
"""

import atexit
import json
import sys
from pathlib import Path

import numpy as np
from gpiozero import Device
from gpiozero.pins.mock import MockFactory


def changes(pin):
    """Each change of a mock pin, with its time on the monotonic clock."""
    times_s = np.cumsum([state.timestamp for state in pin.states])
    times_s += pin._last_change - times_s[-1]
    return [(at_s, state.state) for at_s, state in zip(times_s, pin.states, strict=True)][1:]


def rises(pin):
    return [at_s for at_s, high in changes(pin) if high]


if __name__ == "__main__":
    from spectraline.main import main

    Device.pin_factory = factory = MockFactory()
    log = Path(sys.argv.pop(1))
    pins = factory.pins
    atexit.register(lambda: log.write_text(json.dumps({i.name: rises(pins[i]) for i in pins})))
    main()
