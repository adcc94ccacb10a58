"""The MQTT connection."""

import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from spectraline_nodes.bus.address import PORTS, broker_url
from spectraline_nodes.bus.client import Client
from spectraline_nodes.bus.credentials import Credentials
from spectraline_nodes.bus.loop import Loop
from spectraline_schemas.line import Line

KEEP_ALIVE_S = 2
RETRY_S = 0.2
RETRY_REFUSED_S = 2
EVICTED_S = 1
"""Two clients with one id throw each other off the broker sooner than this."""
CONNECT_TIMEOUT_S = 0.7
READING_S = 0.005
MAX_OWED, OWING_S = 8, 0.1
"""Acknowledgements go out in groups, behind the work. Mosquitto lets 20 be owed by default."""


class Connection:
    """Connects and reconnects by itself.

    Each attempt uses a fresh client, so nothing published before a break is ever sent after it.
    """

    def __init__(
        self,
        line: Line,
        credentials: Credentials,
        client_id: str,
        will: tuple[str, bytes] | None,
        loop: Loop,
        on_connect: Callable[[], None],
        on_message: Callable[[str, bytes, bool], None],
    ) -> None:
        self.connected = False
        self.problem: str | None = None
        """Why there is no connection."""
        self.refused = False
        """The problem is a password or a certificate, which waiting will not cure."""
        self._credentials = credentials
        self._line, self._client_id, self._will, self._loop = line, client_id, will, loop
        self._on_connect, self._on_message = on_connect, on_message
        self._client: Client | None = None
        self._has_read = False
        self._owing_until_s = self._greeted_s = 0.0
        loop.call(self._dial)
        loop.every(0.25, self._keep_alive)

    def subscribe(self, filters: list[str]) -> None:
        if self._client and self.connected and filters:
            self._client.subscribe([(topic, 1) for topic in filters])

    def unsubscribe(self, filters: list[str]) -> None:
        if self._client and self.connected and filters:
            self._client.unsubscribe(filters)

    def publish(self, topic: str, payload: bytes, retain: bool) -> bool:
        """False if there is no connection, or the broker is too far behind."""
        return bool(self._client and self.connected and self._client.send(topic, payload, retain))

    def unsent_bytes(self) -> int:
        return self._client.unacknowledged_bytes if self._client else 0

    def jammed_s(self) -> float:
        return self._client.jammed_s() if self._client else 0

    def exchange(self, longest_s: float) -> None:
        """Wait for work, then read and write what the socket allows."""
        client = self._client
        if client and self._has_read:
            self._acknowledge(client)
        sock: Any = client and client.socket()
        if not (client and sock):
            self._loop.wait((), (), longest_s)
            return
        # TLS can hold decrypted bytes that `select` does not see.
        buffered = self._credentials.tls and sock.pending()
        writers = [sock] if client.want_write() else []
        readable = self._loop.wait([sock], writers, 0 if buffered else longest_s)
        if writers:
            client.loop_write()
        if (readable or buffered) and client.socket():
            self._has_read, until_s = True, time.monotonic() + READING_S
            while client.read() and time.monotonic() < until_s:
                pass

    def close(self) -> None:
        if client := self._client:
            self._client, self.connected = None, False
            client.disconnect()

    def _acknowledge(self, client: Client) -> None:
        self._has_read = False
        if len(client.owed) >= MAX_OWED:
            client.acknowledge()
        elif client.owed and (now_s := time.monotonic()) > self._owing_until_s:
            self._owing_until_s = now_s + OWING_S
            self._loop.later(OWING_S, client.acknowledge)
        # A broker that uses Nagle's algorithm, as Mosquitto does by default, holds our next
        # message until TCP has acknowledged the last. Left alone, that takes 40 ms.
        if sys.platform == "linux" and (sock := client.socket()):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)  # type: ignore[attr-defined]

    def _dial(self) -> None:
        # Connecting can block, and a sorter has deadlines to keep meanwhile.
        threading.Thread(target=self._connect, name="connect", daemon=True).start()

    def _connect(self) -> None:
        client = Client(self._client_id, self._on_message)
        client.connect_timeout = CONNECT_TIMEOUT_S
        client.on_socket_open = _disable_nagle
        if self._will:
            client.will_set(*self._will, qos=1, retain=True)
        client.username_pw_set(self._credentials.username, self._credentials.password)
        if self._credentials.tls:
            client.tls_set_context(self._credentials.tls)
        try:
            url = urlsplit(broker_url(self._line))
            client.connect(url.hostname or "", url.port or PORTS[url.scheme], KEEP_ALIVE_S)
        except ssl.SSLCertVerificationError as error:
            problem = self._credentials.distrusted(error)
            self._loop.call(lambda: self._retry(problem, refused=True))
        except OSError as error:
            problem = f"Cannot reach the broker {self._line.broker or 'of this line'}: {error}."
            self._loop.call(lambda: self._retry(problem))
        else:
            self._loop.call(lambda: self._adopt(client))

    def _adopt(self, client: Client) -> None:
        self._client = client
        client.on_connect = self._greeted
        client.on_disconnect = self._dropped
        if client.socket() is None:
            self._retry("The broker closed the connection.")

    def _greeted(self, _: object, __: Any, ___: Any, reason: Any, ____: Any) -> None:
        if reason in ("Not authorized", "Bad user name or password"):
            self._retry(self._credentials.refused(), refused=True)
        elif reason.is_failure:
            self._retry(f"The broker refused the connection: {reason}.")
        else:
            self.connected, self.problem, self.refused = True, None, False
            self._greeted_s = time.monotonic()
            self._on_connect()

    def _dropped(self, client: object, *_: Any) -> None:
        if client is self._client:
            problem = "The connection to the broker was lost."
            if self._will and time.monotonic() - self._greeted_s < EVICTED_S:
                problem += " If this goes on, a second node of the same name is running; stop it."
            self._retry(problem)

    def _retry(self, problem: str, refused: bool = False) -> None:
        self._client, self.connected, self.problem, self.refused = None, False, problem, refused
        self._loop.later(RETRY_REFUSED_S if refused else RETRY_S, self._dial)

    def _keep_alive(self) -> None:
        if self._client:
            self._client.loop_misc()


def _disable_nagle(_: object, __: Any, sock: Any) -> None:
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
