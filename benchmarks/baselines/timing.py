"""The stopwatch of the JAX baselines."""

import time


def timed(work):
    """CPU seconds, wall seconds and the result."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return time.process_time() - cpu, time.perf_counter() - wall, result
