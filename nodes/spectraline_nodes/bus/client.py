"""paho's client, without its work for each message that a line has no use for.

paho keeps every message for resending, builds MQTT 5 objects for every acknowledgement, and copies
each payload five times. That is a third of a node's time. Spools do our resending, so these three
paths are cut short. They are private to paho, whose version is pinned for that reason.
"""

from collections import deque
from collections.abc import Callable

from paho.mqtt import client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

AT_LEAST_ONCE, RETAIN = 0b010, 0b001
MAX_UNACKNOWLEDGED = 10_000
MAX_UNACKNOWLEDGED_BYTES = 64 << 20


class Client(client.Client):
    """For MQTT 3.1.1 at QoS 1, on one thread, for one connection."""

    def __init__(self, client_id: str, receive: Callable[[str, bytes, bool], None]) -> None:
        super().__init__(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        self._receive = receive
        self._sizes: deque[int] = deque()
        self.unacknowledged_bytes = 0
        self.owed: list[int] = []
        """The ids of messages that we have yet to acknowledge."""

    def send(self, topic: str, payload: bytes, retain: bool) -> bool:
        """False if the connection has failed, or the broker is too far behind."""
        if (
            len(self._sizes) >= MAX_UNACKNOWLEDGED
            or self.unacknowledged_bytes > MAX_UNACKNOWLEDGED_BYTES
        ):
            return False
        name, mid = topic.encode(), self._mid_generate()
        head = bytearray([client.PUBLISH | AT_LEAST_ONCE | retain])
        self._pack_remaining_length(head, 2 + len(name) + 2 + len(payload))
        packet = b"".join((head, len(name).to_bytes(2), name, mid.to_bytes(2), payload))
        self._sizes.append(len(packet))
        self.unacknowledged_bytes += len(packet)
        return not self._packet_queue(client.PUBLISH, memoryview(packet), mid, 1)  # type: ignore[arg-type]

    def acknowledge(self) -> None:
        """All that we owe, in one write."""
        if self.owed:
            packets = b"".join([bytes([client.PUBACK, 2]) + mid.to_bytes(2) for mid in self.owed])
            self.owed.clear()
            self._packet_queue(client.PUBACK, packets, 0, 1)

    def _handle_pubackcomp(self, cmd: str) -> MQTTErrorCode:
        if self._sizes:  # A broker acknowledges in the order of sending.
            self.unacknowledged_bytes -= self._sizes.popleft()
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _handle_publish(self) -> MQTTErrorCode:
        flags, packet = self._in_packet["command"], memoryview(self._in_packet["packet"])
        start = 2 + int.from_bytes(packet[:2])
        topic = str(packet[2:start], "utf-8", "replace")
        if flags & AT_LEAST_ONCE:
            self.owed.append(int.from_bytes(packet[start : start + 2]))
            start += 2
        self._receive(topic, bytes(packet[start:]), bool(flags & RETAIN))
        return MQTTErrorCode.MQTT_ERR_SUCCESS
