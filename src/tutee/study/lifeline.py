"""How a local worker starts, and how it ends when its parent does, even after ``kill -9``."""

import contextlib
import importlib
import os
import signal
import threading
from multiprocessing.connection import Connection


def start_worker(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, who alone holds the other end of the pipe, and get ready."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
    importlib.import_module("tutee.simulation.advance")


def _end_with(lifeline: Connection) -> None:
    with contextlib.suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)
