"""A lab of the tests' own."""

import threading

import pytest

from tutee.lab.server import listen, server


@pytest.fixture(scope="session")
def host():
    """The address and port of a lab. Shiny's global lock allows a process only one event loop."""
    lab = server()
    with listen(0) as socket:
        thread = threading.Thread(target=lab.run, args=[[socket]], daemon=True)
        address = "{}:{}".format(*socket.getsockname())
        thread.start()
        yield address
        lab.should_exit = True
        thread.join()
