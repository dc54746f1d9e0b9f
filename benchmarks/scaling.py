"""How studies scale: with workers, with generations, with runs, and when runs are tiny.

    python benchmarks/scaling.py [--quick]

Each figure comes from a process of its own. Run it on an idle machine with two cores or more.
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import tutee
from tutee.simulation.advance import advance

TINY = {"generations": 5, "population.size": 10, "task.bits": 3}
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    simulating_peak_mb: float
    """Before the runs' rows are joined into a table."""


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT / 1e6


def cost_here(table, workers, on_disk):
    """With kernels loaded in this process. The time includes loading and starting workers."""
    tutee.run(tutee.load(TINY, {"replicates": 1}), workers=1, progress=False)
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        out, study = folder if on_disk else None, tutee.load(table)
        results = tutee.run(
            study, out=out, workers=workers, progress=lambda _: peaks.append(peak_mb())
        )
        assert results.generations.height == len(results.runs) * study.generations
        return Cost(time.perf_counter() - start, peak_mb(), peaks[-1])


def cost(table, *, workers=1, on_disk=True):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(cost_here, table, workers, on_disk).result()


def bare_seconds(table):
    """The same runs with no study around them."""
    study = tutee.load(table)
    jobs = [study.job(each, n) for each in study.conditions for n in range(study.replicates)]
    advance(jobs[0], None, study.generations)
    start = time.perf_counter()
    for job in jobs:
        advance(job, None, study.generations)
    return time.perf_counter() - start


def two_workers(runs):
    one, two = (cost({"replicates": runs}, workers=workers).seconds for workers in (1, 2))
    print(f"{runs} parity runs: one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f}x")


def memory(generations, runs):
    for length in generations:
        peak = cost({"replicates": 1, "generations": length}).peak_mb
        print(f"one run of {length:,} generations: peak {peak:.0f} MB")
    for count in runs:
        _, peak, simulating = cost({"replicates": count, "generations": 40})
        print(f"{count:,} runs: peak {simulating:.0f} MB simulating, {peak:.0f} MB with the table")


def tiny_runs(runs):
    for replicates in (20, 1):
        points = runs // replicates
        sweep = {"culture.noise": [point / points for point in range(points)]}
        table = TINY | {"replicates": replicates, "sweep": sweep}
        seconds = {
            "bare": bare_seconds(table),
            "in memory": cost(table, on_disk=False).seconds,
            "on disk": cost(table).seconds,
        }
        each = ", ".join(f"{name} {1000 * value / runs:.2f}" for name, value in seconds.items())
        print(f"{points:,} conditions x {replicates} tiny runs, ms for each: {each}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only see that it works")
    quick = parser.parse_args().quick
    two_workers(2 if quick else 500)
    memory(*(([40], [2]) if quick else ([400, 10_000], [100, 2000])))
    tiny_runs(20 if quick else 2000)


if __name__ == "__main__":
    main()
