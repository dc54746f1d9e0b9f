"""A lab of the tests' own."""

import contextlib
import threading

import pytest

from tutee.lab.server import listen, server


@pytest.fixture(scope="module")
def serving():
    """A context manager that runs a lab, and gives the address and port at which it listens."""

    @contextlib.contextmanager
    def serve():
        lab = server()
        with listen(0) as socket:
            thread = threading.Thread(target=lab.run, args=[[socket]], daemon=True)
            address = "{}:{}".format(*socket.getsockname())
            thread.start()
            try:
                yield address
            finally:
                lab.should_exit = True
                thread.join()

    return serve


@pytest.fixture(scope="module")
def host(serving):
    """The address and port of a lab that a module's tests share."""
    with serving() as address:
        yield address
