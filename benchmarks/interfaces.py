"""Times whole jobs as users run them, through the command line and through Python, on one core.

Usage: python benchmarks/interfaces.py
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import tutee

ONE_RUN = {"replicates": 1, "generations": 400}
JOBS = {
    "parity, 20 agents": {"population.size": 20},
    "parity, 50 agents": {"population.size": 50},
    "parity, 100 agents": {},
    "tic-tac-toe": {"task.kind": "tic-tac-toe"},
    "connect-four, 50 agents": {"task.kind": "connect-four", "population.size": 50},
    "table, 1,800 x 64, 10 classes": {"task.kind": "table", "task.path": "table.csv"}
    | {"task.target": "digit"},
    "CartPole, 30 generations": {"task.kind": "gymnasium", "generations": 30},
}


def write_table():
    rng = np.random.default_rng(0)
    digits = rng.integers(10, size=1800)
    pixels = (rng.normal(8, 4, (10, 64))[digits] + rng.normal(0, 4, (1800, 64))).clip(0, 16)
    pl.DataFrame(pixels.round()).with_columns(digit=digits).write_csv("table.csv")


def command(*arguments):
    """Returns the CPU seconds and the peak megabytes of a tutee command."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-m", "tutee", *arguments], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    write_table()
    print(f"--help takes {command('--help')[0]:.2f} s")
    print(f"{'one run with teaching':32}{'command s':>10}{'MB':>6}{'report s':>10}{'Python s':>10}")
    commands = {}
    for number, (name, job) in enumerate(JOBS.items()):  # first, while this process is small
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in (ONE_RUN | job).items())
        Path(f"{number}.toml").write_text("".join(lines))
        run = "run", f"{number}.toml", "--workers", "1", "--no-report", "--out"
        command(*run, f"warm-{number}", "--set", "generations=2")
        commands[name] = *command(*run, f"out-{number}"), command("report", f"out-{number}")[0]
    for name, job in JOBS.items():
        tutee.run(tutee.load(ONE_RUN | job, {"generations": 2}), workers=1)
        start = time.process_time()
        tutee.run(tutee.load(ONE_RUN | job), workers=1)
        seconds, (whole, megabytes, report) = time.process_time() - start, commands[name]
        print(f"{name:32}{whole:10.2f}{megabytes:6.0f}{report:10.2f}{seconds:10.2f}", flush=True)


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
