"""Real processes and real signals."""

import contextlib
import os
import signal
import subprocess
import sys

import psutil
import pytest
from studying import TUTEE, assert_same, run, tiny, wait_until

import tutee

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

RULE = """
import os, time
def first(fitness, count, rng):
    while os.environ.get("STALL"):
        time.sleep(1)
    return list(range(count))
"""


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    ("number", "send", "status"),
    [
        (signal.SIGINT, os.killpg, 130),
        (signal.SIGTERM, os.kill, 130),
        (signal.SIGKILL, os.kill, -9),
    ],
    ids=["ctrl-c", "sigterm", "kill-9"],
)
def test_a_signal_leaves_no_process_and_the_study_resumes_exactly(tmp_path, number, send, status):
    """The cultural run stalls after its first checkpoint, so the signal always comes midway."""
    (tmp_path / "rule.py").write_text(RULE)
    late = {"arms.culture.schedule.2005.culture.choice": f"{tmp_path}/rule.py:first"}
    study = tiny(late | {"replicates": 1, "generations": 2010, "measures.record": []})
    (tmp_path / "mine.toml").write_text(study.to_toml())
    out = tmp_path / "out"
    line = [*TUTEE, "run", tmp_path / "mine.toml", "--out", out, "--workers", "2", "--allow-code"]
    with (tmp_path / "log").open("w") as log:
        writer = psutil.Popen(line, env=os.environ | {"STALL": "1"}, stderr=log, process_group=0)
    try:
        wait_until(lambda: len(list(out.glob("runs/*.rows"))) == 3, "both runs have a checkpoint")
        workers = writer.children(recursive=True)
        with pytest.raises(tutee.InputError, match="another tutee"):
            run(study, out)
        send(writer.pid, number)
        assert writer.wait(300) == status
        assert len(workers) >= 2
        wait_until(lambda: all(map(has_ended, workers)), "the workers have ended")
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(writer.pid, signal.SIGKILL)

    assert "Traceback" not in (tmp_path / "log").read_text()
    assert tutee.open(out).runs.select("status", "generations").rows() == [
        ("done", 2010),
        ("partial", 2000),
    ]
    assert_same(run(study, out), run(study))


def test_the_command_ends_quietly_even_if_a_callback_swallows_the_interrupt():
    script = """
import ctypes, os, signal, time
from tutee.cli import interruptible
with interruptible():
    ctypes.CFUNCTYPE(None)(lambda: (os.kill(os.getpid(), signal.SIGINT), time.sleep(300)))()
    time.sleep(300)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (130, b"")
