"""A lab of the tests' own."""

import threading

import pytest

from tutee.lab.server import listen, server


@pytest.fixture(scope="module")
def host():
    """The address and port at which it listens."""
    lab = server()
    with listen(0) as socket:
        serving = threading.Thread(target=lab.run, args=[[socket]], daemon=True)
        address = "{}:{}".format(*socket.getsockname())
        serving.start()
        yield address
        lab.should_exit = True
        serving.join()
