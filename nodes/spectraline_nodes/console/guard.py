"""What every request and websocket passes before it reaches a page."""

import asyncio
from urllib.parse import parse_qs, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spectraline_nodes.console.markup import render
from spectraline_nodes.console.password import TICKET_S, Password
from spectraline_nodes.loopback import names_loopback
from spectraline_schemas.limits import MAX_MODEL_BYTES

MAX_BODY_BYTES = MAX_MODEL_BYTES + (1 << 16)
MAX_FORM_BYTES = 4096
WRONG_PASSWORD_S = 1
HEADERS = {
    # Vue compiles its templates in the browser. Nothing may come from, or frame us at, elsewhere.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Guard:
    def __init__(self, app: ASGIApp, password: Password | None, port: int) -> None:
        self._app, self._password = app, password
        self._cookie = f"spectraline-{port}"  # Browsers share cookies between a host's ports.
        self._one_guess = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            answer = await self._answer(Request(scope, receive)) or self._app
            await answer(scope, receive, send_with_headers)
        elif self._is_foreign(socket := HTTPConnection(scope)) or not self._is_known(socket):
            await send({"type": "websocket.close"})
        else:
            await self._app(scope, receive, send)

    async def _answer(self, request: Request) -> Response | None:
        """None lets the request through."""
        path, known = request.scope["path"], self._is_known(request)
        if self._is_foreign(request):
            return PlainTextResponse("Open the console at its own address.", 403)
        if "transfer-encoding" in request.headers:
            return PlainTextResponse("State the request's length.", 411)
        limit = MAX_BODY_BYTES if known and path != "/login" else MAX_FORM_BYTES
        if int(request.headers.get("content-length", 0)) > limit:
            return PlainTextResponse(f"The limit is {limit:,} bytes.", 413)
        if path == "/healthz":
            return PlainTextResponse("ok")
        if self._password and path == "/login" and request.method == "POST":
            return await self._sign_in(request, self._password)
        return None if known else HTMLResponse(render("login", wrong=False), 401)

    def _is_foreign(self, connection: HTTPConnection) -> bool:
        headers = connection.headers
        host, origin = headers.get("host", ""), headers.get("origin")
        # With a password any name will do, since a ticket goes only to the name that got it.
        if not (self._password or names_loopback(host)):
            return True
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            return True
        from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        return from_elsewhere and headers.get("sec-fetch-dest") != "document"

    def _is_known(self, connection: HTTPConnection) -> bool:
        ticket = connection.cookies.get(self._cookie, "")
        return self._password is None or self._password.honours(ticket)

    async def _sign_in(self, request: Request, password: Password) -> Response:
        form = parse_qs((await request.body()).decode(errors="replace"))
        async with self._one_guess:
            if not password.matches(form.get("password", [""])[0]):
                await asyncio.sleep(WRONG_PASSWORD_S)
                return HTMLResponse(render("login", wrong=True), 401)
        response = RedirectResponse("/", 303)
        secure = urlsplit(request.headers.get("origin", "")).scheme == "https"
        response.set_cookie(self._cookie, password.ticket(), TICKET_S, httponly=True, secure=secure)
        return response
