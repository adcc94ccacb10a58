"""The three faults of amqtt that the embedded broker mends."""

import queue
import socket
import subprocess
import sys

import pytest
from paho.mqtt import publish
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.support import lines


@pytest.fixture(scope="module")
def port():
    port, module = lines.free_port(), "spectraline.supervisor.embedded_broker"
    with lines.process(sys.executable, "-m", module, port, stdin=subprocess.PIPE):
        lines.wait_for(lambda: lines.listening(port))
        yield port


def silent_client(port, name, keep_alive_s):
    """A socket that has said CONNECT and heard CONNACK."""
    body = b"\0\4MQTT\4\2" + keep_alive_s.to_bytes(2) + len(name).to_bytes(2) + name
    sock = socket.create_connection(("127.0.0.1", port), timeout=30)
    sock.sendall(bytes([0x10, len(body)]) + body)
    assert sock.recv(4, socket.MSG_WAITALL) == b"\x20\2\0\0"
    return sock


def is_closed(sock):
    try:
        return sock.recv(1) == b""
    except ConnectionResetError:
        return True


def test_retained_messages_go_only_to_subscribers(port):
    publish.single("kept", b"news", 1, retain=True, hostname="127.0.0.1", port=port)
    heard, subscriber = queue.Queue(), Client(CallbackAPIVersion.VERSION2)
    subscriber.on_message = lambda _, __, message: heard.put(message.payload)
    subscriber.connect("127.0.0.1", port)
    subscriber.subscribe("kept")
    subscriber.loop_start()
    assert heard.get(timeout=30) == b"news"
    with silent_client(port, b"stranger", 60) as stranger:
        stranger.sendall(b"\xc0\0")
        assert stranger.recv(100) == b"\xd0\0"  # PINGRESP, and nothing before it.
    subscriber.disconnect()


def test_a_silent_client_is_dropped(port):
    with silent_client(port, b"silent", 1) as sock:
        assert is_closed(sock)


def test_a_second_client_evicts_the_first_of_its_id(port):
    with silent_client(port, b"twin", 60) as first, silent_client(port, b"twin", 60):
        assert is_closed(first)
