"""GPIO pins, through gpiozero."""

from collections.abc import Iterator
from contextlib import contextmanager

from spectraline_nodes.hardware.extras import needs_extra
from spectraline_schemas.errors import InputError

with needs_extra("gpio"):
    from gpiozero import BadPinFactory, DigitalInputDevice, GPIOZeroError, OutputDevice

__all__ = ["DigitalInputDevice", "OutputDevice", "explained"]


@contextmanager
def explained(pin: int | str) -> Iterator[None]:
    """Say why a pin cannot be had."""
    try:
        yield
    except BadPinFactory:
        raise InputError(
            "This machine has no GPIO that gpiozero can use. On a Raspberry Pi, run `pip install "
            "lgpio` and join the group gpio; for a dry run, set GPIOZERO_PIN_FACTORY=mock."
        ) from None
    except GPIOZeroError as error:
        raise InputError(f"Cannot use pin {pin}: {error}. Check the line file's pins.") from None
