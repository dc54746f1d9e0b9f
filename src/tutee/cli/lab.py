"""``tutee lab``."""

import importlib.util
import threading
import webbrowser
from typing import Annotated

from typer import Option

from tutee.errors import InputError

Port = Annotated[
    int,
    Option(
        metavar="N",
        min=0,
        max=65535,
        show_default=False,
        help="The port to listen on.  [default: any free one]",
    ),
]
NoBrowser = Annotated[bool, Option("--no-browser", help="Only print the page's address.")]


def lab(port: Port = 0, no_browser: NoBrowser = False) -> None:
    """Watch culture at work in the browser."""
    if importlib.util.find_spec("shiny") is None:
        raise InputError("the lab needs Shiny; install it with: pip install 'tutee[lab]'")
    from tutee.lab.server import listen, server

    with listen(port) as socket:
        address = "http://{}:{}".format(*socket.getsockname())
        print(f"The lab is at {address}. Press Ctrl-C to stop it.", flush=True)
        if not no_browser:
            # With some browsers, opening a page returns only when they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server().run([socket])
