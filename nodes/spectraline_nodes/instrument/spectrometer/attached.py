"""Finding spectrometers on USB, without disturbing those in use or touching the network."""

import errno
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from spectraline_nodes.hardware.extras import needs_extra
from spectraline_schemas.errors import InputError

with needs_extra("seabreeze"):
    import usb.core
    import usb.util
    from seabreeze.backends import BackendConfig

    # The default, C backend waits for days on a silent unit, so it is never imported.
    from seabreeze.pyseabreeze import SeaBreezeDevice, transport

from spectraline_nodes.instrument.spectrometer.link import Link

# The library's own listing resets every unit and sends a multicast. Nothing here calls it.
transport.IPv4Transport.list_devices = classmethod(lambda *_, **__: iter(()))  # type: ignore[assignment, method-assign]

MODELS: dict[tuple[int, int], str] = transport.USBTransport.vendor_product_ids
DRAIN_MS, DRAIN_BYTES, DRAIN_READS = 2, 1 << 16, 100


class Attached:
    """A spectrometer on the bus, which may not be ours to use."""

    def __init__(self, device: Any) -> None:
        self.link = Link(device)
        self.place = f"bus {device.bus} device {device.address}"
        self.device = SeaBreezeDevice(transport.USBTransportHandle(self.link))
        self.stale_bytes = 0
        """What an earlier program had left unread."""
        self._ours = False

    def open(self) -> None:
        """Take it in a known state, or raise InputError with the cure."""
        device = self.link.device
        try:
            device.set_configuration()  # Refused while another process has it.
            usb.util.claim_interface(device, 0)
            self._ours = True
            self.stale_bytes = self.drain()
            device.reset()
            self.device.open()
        except Exception as error:
            self._ours &= not _in_use(error)  # Another lane may have taken it after the reset.
            self.close()
            raise InputError(self._why(error)) from None

    def describe(self) -> dict[str, str | float]:
        """What it is, or the `problem` that keeps it from saying."""
        try:
            self.open()
            detector = self.device.f.spectrometer
            wavelengths_nm = detector.get_wavelengths()
            facts = {
                "serial": self.device.serial_number,
                "pixels": len(wavelengths_nm),
                "low_nm": wavelengths_nm[0],
                "high_nm": wavelengths_nm[-1],
                "shortest_ms": detector.get_integration_time_micros_limits()[0] / 1000,
            }
        except InputError as refusal:
            facts = {"problem": str(refusal)}
        except Exception as error:
            facts = {"problem": self._why(error)}
        finally:
            self.close()
        return {"model": self.device.model, "place": self.place, **facts}

    def drain(self) -> int:
        """Throw away whatever is waiting to be read, and say how many bytes that was."""
        device, drained = self.link.device, 0
        for endpoint in device.get_active_configuration()[0, 0]:
            if usb.util.endpoint_direction(endpoint.bEndpointAddress) == usb.util.ENDPOINT_IN:
                with suppress(usb.core.USBTimeoutError):
                    for _ in range(DRAIN_READS):
                        drained += len(device.read(endpoint, DRAIN_BYTES, DRAIN_MS))
        return drained

    def close(self) -> None:
        """The reset is what withdraws an open request."""
        self.device.close()
        if self._ours:
            self._ours = False
            with suppress(usb.core.USBError):
                self.link.device.reset()
        usb.util.dispose_resources(self.link.device)

    def _why(self, error: Exception) -> str:
        it = f"The {self.device.model} at {self.place}"
        if _in_use(error):
            return f"{it} is in use by another lane or program."
        if getattr(error, "errno", None) in (errno.EACCES, errno.EPERM):
            return (
                f"{it} may not be opened by this user. Put this line in /etc/udev/rules.d/"
                '60-spectraline.rules: SUBSYSTEM=="usb", '
                f'ATTR{{idVendor}}=="{self.link.idVendor:04x}", MODE="0660", GROUP="plugdev"\n'
                "Then join the group plugdev, log in again and replug it."
            )
        return f"{it} does not start ({error}). If this goes on, cycle its power."


def _in_use(error: Exception) -> bool:
    busy = getattr(error, "errno", None) == errno.EBUSY
    return busy or isinstance(error, transport.USBTransportDeviceInUse)


def attached() -> Iterator[Attached]:
    """Every spectrometer that python-seabreeze supports, unopened."""
    try:
        backend = transport.get_pyusb_backend_from_name(
            BackendConfig.api_kwargs.get("pyusb_backend", "libusb1")
        )
    except RuntimeError:
        raise InputError(
            "libusb 1.0 is missing or cannot start. Install it (apt install libusb-1.0-0); a "
            "container also needs /dev/bus/usb."
        ) from None
    for device in usb.core.find(find_all=True, backend=backend):
        if (device.idVendor, device.idProduct) in MODELS:
            yield Attached(device)


def take(serial: str | None) -> Attached:
    """Open the spectrometer with this serial number, or else the only one."""
    candidates, seen = list(attached()), []
    if serial is None and len(candidates) > 1:
        raise InputError(
            f"{len(candidates)} spectrometers are attached. Give `serial` in the line file; "
            "`spectraline devices` lists them."
        )
    for candidate in candidates:
        try:
            candidate.open()
        except InputError as refusal:
            seen.append(str(refusal))
            continue
        if serial in (None, candidate.device.serial_number):
            return candidate
        seen.append(f"The one at {candidate.place} is {candidate.device.serial_number}.")
        candidate.close()
    wanted = f"Spectrometer {serial} is not" if serial else "No spectrometer is"
    raise InputError(f"{wanted} available. {' '.join(seen) or 'Check its USB cable and power.'}")
