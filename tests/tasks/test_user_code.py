"""Loading users' files."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tutee.tasks.user_code import load_code, load_file


@pytest.fixture(autouse=True)
def restore_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


def test_threads_that_load_a_file_together_run_it_once(tmp_path):
    trace, file = tmp_path / "trace", str(tmp_path / "slow.py")
    source = f"""
import time
with open({str(trace)!r}, "a") as trace:
    trace.write("ran")
time.sleep(0.2)
class Slow: pass
"""
    with ThreadPoolExecutor(4) as pool:
        classes = set(pool.map(load_code, [f"{file}:Slow"] * 4, [{file: source.encode()}] * 4))
    assert (len(classes), trace.read_text()) == (1, "ran")


def test_reloading_adds_no_importer_and_earlier_code_keeps_its_own_modules(tmp_path):
    def load(number):
        load_file.cache_clear()
        files = {
            str(tmp_path / "main.py"): b"def get():\n    import parts.one\n    return parts.one.N",
            str(tmp_path / "parts" / "one.py"): f"N = {number}".encode(),
        }
        return load_code(f"{tmp_path / 'main.py'}:get", files)

    first, importers = load(0), len(sys.meta_path)
    functions = [first, *map(load, range(1, 40))]
    assert len(sys.meta_path) == importers
    assert [get() for get in functions] == list(range(40))
