"""The web server, on a thread beside the bus."""

import socket
import ssl
import threading
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from spectraline_schemas.errors import InputError
from spectraline_schemas.line.console import Console

STOP_S = 20


class WebServer:
    """It takes its port at once, so a fault shows at the start and early visitors wait."""

    def __init__(
        self, settings: Console, build: Callable[[], ASGIApp], ended: Callable[[], None]
    ) -> None:
        _check_certificate(settings)
        self._socket, self._ended = listen(settings.host, settings.port), ended
        config = uvicorn.Config(
            build,
            factory=True,
            log_config=None,
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            ws="wsproto",
            timeout_graceful_shutdown=1,
            ssl_certfile=settings.certificate,
            ssl_keyfile=settings.key,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._serve, name="web", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join(STOP_S)

    def _serve(self) -> None:
        try:
            self._server.run([self._socket])
        finally:
            self._ended()


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        why = str(error.strerror).partition(" (")[0]
        raise InputError(
            f"The console cannot listen on {host}, port {port}: {why}. Choose another `host` or "
            "`port` under [console], or with the demo's --port."
        ) from None


def _check_certificate(settings: Console) -> None:
    if settings.certificate:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(settings.certificate, settings.key, password="")
        except OSError as error:
            raise InputError(
                f"Cannot serve HTTPS with {settings.certificate} and {settings.key}: "
                f"{error.strerror}. Give a certificate and its unencrypted key, both in PEM."
            ) from None
