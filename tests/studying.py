"""What the tests of studies and of the command line share."""

import subprocess
import sys
import time

from plain.runs import exported
from polars.testing import assert_frame_equal

import tutee

TINY = {
    "replicates": 2,
    "generations": 8,
    "population.size": 10,
    "task.bits": 3,
    "environment.at": [4],
    "arms": {"evolution": {"culture.enabled": False}, "culture": {}},
}
TUTEE = [sys.executable, "-m", "tutee"]


def tiny(changes=None):
    return tutee.load(TINY | (changes or {}))


def run(study, out=None, **options):
    return tutee.run(study, out=out, **{"workers": 1} | options)


def assert_same(first, second):
    assert first.generations.height
    assert_frame_equal(first.runs, second.runs)
    for name in ("generations", "champions", "agents", "genealogy"):
        assert_frame_equal(first.outcome.table(name), second.outcome.table(name), check_exact=True)
    for run in first.runs.filter(status="done")["condition", "replicate"].rows():
        for name in ("champions", "agents"):
            assert exported(*first.outcome.saved(name, *run)) == exported(
                *second.outcome.saved(name, *run)
            )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def command(*arguments, **options):
    line = [*TUTEE, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False, **options)


def wait_until(condition, what):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)
