"""paho's client, without its work for each message that a line has no use for.

paho keeps every message for resending, builds MQTT 5 objects for every acknowledgement, reads
headers a byte at a time, and copies each payload five times. Spools do our resending, so messages
and their acknowledgements take a short cut here, and paho handles all other packets. That touches
its private parts, and its version is pinned for that reason.
"""

import ssl
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from paho.mqtt import client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

PUBLISH, PUBACK = int(client.PUBLISH), int(client.PUBACK)
KIND, AT_LEAST_ONCE, RETAIN = 0xF0, 0b010, 0b001
MAX_UNACKNOWLEDGED = 10_000
MAX_UNACKNOWLEDGED_BYTES = 64 << 20
JAM_BYTES = 1 << 20
BUFFER_BYTES = 64 << 10
KEPT_BUFFER_BYTES = 4 << 20
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Client(client.Client):
    """For MQTT 3.1.1 at QoS 1, on one thread, for one connection."""

    def __init__(self, client_id: str, receive: Callable[[str, bytes, bool], None]) -> None:
        super().__init__(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        self._receive = receive
        self._sent: deque[tuple[int, float]] = deque()
        """The size and time of each message that the broker has yet to acknowledge."""
        self._buffer, self._filled = memoryview(bytearray(BUFFER_BYTES)), 0
        self.unacknowledged_bytes = 0
        self.owed: list[int] = []
        """The ids of messages that we have yet to acknowledge."""

    def send(self, topic: str, payload: bytes, retain: bool) -> bool:
        """False if the connection has failed, or the broker is too far behind."""
        if (
            len(self._sent) >= MAX_UNACKNOWLEDGED
            or self.unacknowledged_bytes > MAX_UNACKNOWLEDGED_BYTES
        ):
            return False
        name, mid = topic.encode(), self._mid_generate()
        head = bytearray([PUBLISH | AT_LEAST_ONCE | retain])
        self._pack_remaining_length(head, 2 + len(name) + 2 + len(payload))
        packet = b"".join((head, len(name).to_bytes(2), name, mid.to_bytes(2), payload))
        self._sent.append((len(packet), time.monotonic()))
        self.unacknowledged_bytes += len(packet)
        return self._write(packet)

    def jammed_s(self) -> float:
        """How long our messages have queued, if there are many. Few mean a pause or a long way."""
        return time.monotonic() - self._sent[0][1] if self.unacknowledged_bytes > JAM_BYTES else 0

    def acknowledge(self) -> None:
        """All that we owe, in one write."""
        if self.owed:
            packets = b"".join([bytes([PUBACK, 2]) + mid.to_bytes(2) for mid in self.owed])
            self.owed.clear()
            self._write(packets)

    def read(self) -> bool:
        """Handle the packets that have come. True if more may be waiting."""
        sock: Any = self._sock
        room = self._buffer[self._filled :]
        try:
            count = sock.recv_into(room)
        except _WOULD_BLOCK:
            return False
        except OSError:
            count = 0
        if not count:
            self._loop_rc_handle(MQTTErrorCode.MQTT_ERR_CONN_LOST)
            return False
        self._last_bytes_received = time.monotonic()
        self._filled += count
        self._take_packets()
        # TLS gives one record a call.
        return self._sock is not None and (count == len(room) or self._ssl)

    def _write(self, packet: bytes) -> bool:
        """paho queues what the socket does not take at once, and deals with failures."""
        sock: Any = self._sock
        try:
            sent = 0 if self._out_packet or sock is None else sock.send(packet)
        except OSError:
            sent = 0
        if sent == len(packet):
            return True
        rest: Any = memoryview(packet)[sent:]
        return not self._packet_queue(PUBLISH, rest, 0, 1)

    def _take_packets(self) -> None:
        data, start, needed = self._buffer[: self._filled], 0, 0
        while self._sock and (span := _body_span(data, start)):
            body, end = span
            if end > len(data):
                needed = end - start
                break
            self._take(data[start], data[body:end])
            start = end
        rest, size = data[start:], len(self._buffer)
        if needed > size or (size > KEPT_BUFFER_BYTES and not needed):
            self._buffer = memoryview(bytearray(max(needed, len(rest), BUFFER_BYTES)))
        if start or size != len(self._buffer):
            self._buffer[: len(rest)] = rest
        self._filled = len(rest)

    def _take(self, flags: int, body: memoryview) -> None:
        if flags & KIND == PUBLISH:
            start = 2 + int.from_bytes(body[:2])
            topic = str(body[2:start], "utf-8", "replace")
            if flags & AT_LEAST_ONCE:
                self.owed.append(int.from_bytes(body[start : start + 2]))
                start += 2
            self._receive(topic, bytes(body[start:]), bool(flags & RETAIN))
        elif flags == PUBACK:
            if self._sent:  # A broker acknowledges in the order of sending.
                self.unacknowledged_bytes -= self._sent.popleft()[0]
        else:
            self._in_packet |= {
                "command": flags,
                "remaining_length": len(body),
                "packet": bytearray(body),
            }
            if failure := self._packet_handle():
                self._loop_rc_handle(failure)


def _body_span(data: memoryview, start: int) -> tuple[int, int] | None:
    """Where the body of the packet at `start` begins and ends, once its header has come.

    The length follows the first byte, seven bits at a time, in at most four bytes.
    """
    length = 0
    for index, byte in enumerate(data[start + 1 : start + 5]):
        length |= (byte & 0x7F) << 7 * index
        if byte < 0x80 or index == 3:
            return start + index + 2, start + index + 2 + length
    return None
