"""The short cut through paho, against packets cut at every possible place."""

import socket

from hypothesis import given
from hypothesis import strategies as st

from spectraline_nodes.bus import client as module
from spectraline_nodes.bus.client import Client


def publish(topic, payload, packet_id):
    """As MQTT 3.1.1 lays it out, in sections 2.2.3 and 3.3."""
    body = len(topic).to_bytes(2) + topic + packet_id.to_bytes(2) + payload
    head, length = bytearray([0x32]), len(body)
    while length >= 128:
        length, digit = divmod(length, 128)
        head.append(digit + 128)
    return bytes([*head, length]) + body


@given(
    st.lists(st.sampled_from([0, 1, 122, 123, 16_378, 16_379, 65_530, 300_000]), max_size=6),
    st.lists(st.integers(1, 5) | st.integers(1, 100_000), min_size=1, max_size=12),
)
def test_messages_come_whole_however_the_stream_is_cut(sizes, cuts):
    payloads = [(bytes(range(n, 251)) * 1300)[:size] for n, size in enumerate(sizes)]
    stream = b"".join(publish(b"t", payload, n + 1) for n, payload in enumerate(payloads))
    heard = []
    client = Client("test", lambda topic, payload, retained: heard.append(payload))
    ours, broker = socket.socketpair()
    with ours, broker:
        ours.setblocking(False)
        client._sock = ours
        while stream:
            cut = cuts.pop() if cuts else module.BUFFER_BYTES
            broker.sendall(stream[:cut])
            stream = stream[cut:]
            while client.read():
                pass
    assert heard == payloads
    assert client.owed == list(range(1, len(payloads) + 1))


def test_only_many_unacknowledged_bytes_are_a_jam(monkeypatch):
    now_s = 100
    monkeypatch.setattr(module.time, "monotonic", lambda: now_s)
    client = Client("test", print)
    ours, broker = socket.socketpair()
    with ours, broker:
        ours.setblocking(False)
        client._sock = ours
        client.send("t", b"small", retain=False)
        now_s = 103
        assert client.jammed_s() == 0
        client.send("t", bytes(2 * module.JAM_BYTES), retain=False)
        assert client.jammed_s() == 3
        broker.sendall(b"\x40\x02\x00\x01")
        client.read()
        now_s = 104
        assert client.jammed_s() == 1
