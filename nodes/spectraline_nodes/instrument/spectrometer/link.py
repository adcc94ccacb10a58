"""The USB device as python-seabreeze is allowed to see it."""

from array import array
from collections.abc import Callable
from typing import Any

from usb.core import USBTimeoutError

SYNC_BYTE = 0x69
PACKET_BYTES = 64
"""Every full USB packet is a multiple of this."""


class BadFrame(ValueError):
    """What arrived is not a spectrum."""


class _NotYet(Exception):
    pass


class Link:
    """Stands between python-seabreeze and a pyusb device, to change three of its habits.

    - It asks again whenever it reads, though a timeout cancels nothing, so that a late frame would
      go to the next item. Here a request stays open until its frame has come.
    - It checks neither a frame's length nor its last byte.
    - It resets any device that it has seen, even one that another process is using.
    """

    def __init__(self, device: Any) -> None:
        self.device = device
        self._requested = False
        self._in_frame = False
        self._wait_ms: int | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.device, name)

    def reset(self) -> None:
        pass

    def poll[T](self, read_frame: Callable[[], T], wait_ms: int) -> T | None:
        """Run the library's reader, or give None if no frame begins in this time."""
        self._in_frame, self._wait_ms = True, wait_ms
        try:
            frame = read_frame()
        except _NotYet:
            return None
        finally:
            self._in_frame = False
        self._requested = False
        return frame

    def write(self, endpoint: int, data: bytes, timeout: int | None = None) -> int:
        if not self._requested:
            self.device.write(endpoint, data, timeout)
            self._requested = self._in_frame
        return len(data)

    def read(self, endpoint: int, size: int, timeout: int | None = None) -> array[int]:
        read: Callable[..., array[int]] = self.device.read
        if not self._in_frame:
            return read(endpoint, size, timeout)
        wait_ms, self._wait_ms = self._wait_ms, None  # The rest of a frame follows at once.
        try:
            data = read(endpoint, size, wait_ms)
        except USBTimeoutError:
            if wait_ms is None:
                raise
            raise _NotYet from None
        if len(data) < size and len(data) % PACKET_BYTES == 0:  # The wait ended in mid-frame.
            data += read(endpoint, size - len(data))
        if len(data) != size:
            raise BadFrame(f"it sent {len(data)} bytes for a frame of {size}")
        if size % 2 and data[-1] != SYNC_BYTE:
            raise BadFrame("its frame did not end in the sync byte")
        return data
