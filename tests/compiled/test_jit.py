"""Kernels check their arguments and their use of the stack."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tutee.compiled.jit import MAX_SCRATCH_BYTES, kernel, scratch
from tutee.model.activation import respond, shared
from tutee.model.decoding import decode
from tutee.model.genome import Anatomy, founders
from tutee.model.settings import MAX_HIDDEN, MAX_INPUTS, MAX_OUTPUTS, NetworkSettings

SECOND = """
import numpy as np
from tutee.compiled.jit import kernel

second = kernel(lambda table: table[0, 1])
table = np.array([[1.0, 2.0], [3.0, 4.0]])
print(*map(second, (table, np.asfortranarray(table), table[::-1], table.astype(int))))
"""


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TUTEE_CACHE_DIR", str(tmp_path))


@pytest.mark.usefixtures("own_cache")
def test_later_arrays_of_another_order_or_type_are_read_rightly(monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "0")
    assert subprocess.check_output([sys.executable, "-c", SECOND], text=True) == "2.0 2.0 4.0 2\n"


@pytest.mark.usefixtures("own_cache")
def test_threads_may_make_the_first_call_together():
    double, together = kernel(lambda number: 2 * number), threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: double(together.wait()), range(4))) == [0, 2, 4, 6]


@pytest.mark.usefixtures("own_cache")
def test_scratch_arrays_have_a_limit():
    size_of = kernel(lambda size: len(scratch((size,), np.uint8)))
    assert size_of(MAX_SCRATCH_BYTES) == MAX_SCRATCH_BYTES
    for size in (MAX_SCRATCH_BYTES + 1, 2**40, -1):
        with pytest.raises(MemoryError, match="too large for the stack"):
            size_of(size)


def test_the_largest_network_is_within_that_limit():
    network = NetworkSettings(hidden=[MAX_HIDDEN], dormant_nodes=0, density=0.01)
    networks = decode(founders(network, Anatomy(MAX_INPUTS, MAX_HIDDEN, MAX_OUTPUTS), 1, 0))
    assert respond(networks, shared(np.ones((1, MAX_INPUTS)))).shape[:2] == (1, MAX_OUTPUTS)
