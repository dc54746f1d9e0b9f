"""What tables, the modes of learning and Gymnasium cost, in CPU time on one core.

Usage: python benchmarks/own_tasks.py [--scale SHARE]
"""

import argparse
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
import polars as pl

import tutee
from tutee.simulation.advance import advance
from tutee.simulation.generation import Simulation

COLUMNS = 50


def job_of(settings):
    study = tutee.load(settings)
    return study.job(study.conditions[0], 0)


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def cost(settings, generations):
    """The least of three times for some generations, and the learning steps in them."""
    job = job_of(settings)
    state = advance(job, None, 2).state
    tries = [timed(lambda: advance(job, state, 2 + generations)) for _ in range(3)]
    steps = tries[0][1].tables["generations"]["learning_steps"].sum()
    return min(seconds for seconds, _ in tries), steps


def tables(folder, scale):
    print(f"A table of {COLUMNS} columns, with its default settings")
    rng = np.random.default_rng(0)
    for rows in (round(size * scale) for size in (2500, 5000, 10_000, 20_000)):
        features, path = rng.normal(size=(rows, COLUMNS - 1)).round(4), folder / f"{rows}.csv"
        pl.DataFrame(features).with_columns(y=features.sum(axis=1) > 0).write_csv(path)
        settings = {"task": {"kind": "table", "path": str(path), "target": "y"}}
        reading, _ = timed(lambda settings=settings: Simulation(job_of(settings)))
        each = cost(settings, 5)[0] / 5
        print(
            f"  {rows:6,} rows: read in {reading:.2f} s; {each * 1e3:.1f} ms a generation, "
            f"{each / rows * 1e6:.1f} µs a row"
        )


def modes(scale):
    """Each mode's time beyond that of evolution alone, so a peer's extra scoring counts."""
    print("Time for one agent's learning step, on parity")
    generations, plain = max(2, round(1000 * scale)), {"measures.record": []}
    untaught, _ = cost(plain | {"culture.enabled": False}, generations)
    per_step = {}
    for name, settings in {
        "vertical": {"culture.cycles": 5},
        "peers": {"culture.cycles": 5, "culture.peers": 1.0},
        "lifetime": {"learning.cycles": 5, "culture.enabled": False},
    }.items():
        seconds, steps = cost(plain | settings, generations)
        per_step[name] = (seconds - untaught) / steps
        ratio = per_step[name] / per_step["vertical"]
        print(f"  {name:8} {per_step[name] * 1e9:.1f} ns, {ratio:.2f} x vertical")


class Stopwatch(gymnasium.Wrapper):
    """Adds up the time spent in CartPole. What timing itself costs counts against tutee."""

    seconds = 0.0

    def __init__(self):
        super().__init__(gymnasium.make("CartPole-v1", -1, disable_env_checker=True))

    def step(self, action):
        start = time.perf_counter()
        result = self.env.step(action)
        Stopwatch.seconds += time.perf_counter() - start
        return result

    def reset(self, **options):
        start = time.perf_counter()
        result = self.env.reset(**options)
        Stopwatch.seconds += time.perf_counter() - start
        return result


def cart_pole(scale):
    job = job_of({"task": {"kind": "gymnasium", "id": Stopwatch, "steps": 500, "reuse": True}})
    advance(job, None, 2)
    Stopwatch.seconds, start = 0.0, time.perf_counter()
    advance(job, None, max(2, round(20 * scale)))
    total = time.perf_counter() - start
    print(f"CartPole: {total:.1f} s of wall time, {1 - Stopwatch.seconds / total:.0%} in tutee")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="shrink the work, for a trial")
    scale = parser.parse_args().scale
    modes(scale)
    with tempfile.TemporaryDirectory() as folder:
        tables(Path(folder), scale)
    cart_pole(scale)
