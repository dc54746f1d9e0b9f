"""Serves the lab on this machine's loopback address."""

import os
import socket

import uvicorn
from shiny import App

from tutee.errors import InputError
from tutee.lab.guard import guarded
from tutee.lab.page import page
from tutee.lab.wiring import open_tab

LARGEST_MESSAGE = 2**20
"""Bytes from a page. The whole form takes a few thousand."""


def listen(port: int) -> socket.socket:
    """Take a port, or with 0 any free one. From now on a browser's requests wait for `server`."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"--port {port}: {os.strerror(error.errno or 0)}; give another, or leave it out"
        ) from None


def server() -> uvicorn.Server:
    """The lab's server, to be run on a socket from `listen`."""
    app = guarded(App(page(), open_tab))
    return uvicorn.Server(
        uvicorn.Config(app, log_level="warning", ws_max_size=LARGEST_MESSAGE, proxy_headers=False)
    )
