"""Serves the lab on this machine's loopback address, to its own page only."""

import os
import re
import socket

import uvicorn
from shiny import App
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from tutee.errors import InputError
from tutee.lab.page import page
from tutee.lab.wiring import open_tab

LARGEST_MESSAGE = 2**20
"""Bytes from a page. The whole form takes a few thousand."""
POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data:; frame-ancestors 'none'; "
    "form-action 'none'"
)
"""The browser may load nothing from elsewhere, and no other page may frame this one."""


def listen(port: int) -> socket.socket:
    """Binds a port, or with 0 any free one. From now on a browser's requests wait for `server`."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"--port {port}: {os.strerror(error.errno or 0)}; give another, or leave it out"
        ) from None


def server() -> uvicorn.Server:
    """Returns the lab's server, to be run on a socket from `listen`."""
    app = guarded(App(page(), open_tab))
    return uvicorn.Server(
        uvicorn.Config(app, log_level="warning", ws_max_size=LARGEST_MESSAGE, proxy_headers=False)
    )


def guarded(app: ASGIApp) -> ASGIApp:
    """Wraps an app to refuse other sites, whose pages can also reach a loopback address."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["content-security-policy"] = POLICY
            await send(message)

        refusal = PlainTextResponse("The lab answers only its own page, at 127.0.0.1.", 403)
        if scope["type"] == "lifespan" or _is_allowed(scope):
            await app(scope, receive, with_policy)
        else:
            await (refusal if scope["type"] == "http" else WebSocketClose())(scope, receive, send)

    return guard


def _is_allowed(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    # A site that points its own name at this machine is its own origin, but not this host.
    if not re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host := headers.get("host", "")):
        return False
    own = f"http://{host}"
    if scope["type"] == "websocket":
        return headers.get("origin") == own
    # Images and scripts are fetched without an Origin. Following a link to the lab is harmless.
    embedded = headers.get("sec-fetch-dest", "document") != "document"
    cross_site = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    # Shiny would take uploads by POST.
    reads = scope["method"] in ("GET", "HEAD")
    return reads and headers.get("origin", own) == own and not (cross_site and embedded)
