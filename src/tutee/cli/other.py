"""``tutee presets`` and ``tutee settings``.

``tutee lab``.
"""

import importlib.util
import threading
import webbrowser
from typing import Annotated

import typer
from typer import Option

from tutee.cli.options import print_rows
from tutee.errors import InputError
from tutee.replication.presets import PRESETS

_KEY = (
    "A value is either stated by this experiment's paper, or assumed by us. L4.1 is paragraph 4.1 "
    "of the long paper, and S4 is section 4 of the short one."
)


def presets(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A preset to print.")] = None,
) -> None:
    """List the presets, or print one as a study file."""
    if name is None:
        return print_rows(("preset", "experiment"), ((p.name, p.title) for p in PRESETS.values()))

    from tutee.api.loading import load
    from tutee.errors import unknown
    from tutee.study.spec.documents import commented_toml

    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    preset = PRESETS[name]
    marks = {key: f"stated: {source}" for key, (_, source) in preset.stated.items()}
    marks |= {key: f"assumed, after {source}" for key, (_, source) in preset.assumed.items()}
    return print(commented_toml(load(name), f"{preset.title}.\n\n{_KEY}", marks, "assumed"))


def settings() -> None:
    """Print every setting with its default and limits."""
    from tutee.study.spec.documents import settings_reference

    print(settings_reference())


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
