"""CPU time and size of the report and exports: for a sweep of many tiny runs, and for long runs.

Usage: python benchmarks/reporting.py [--runs 2000] [--generations 10000]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import tutee
import tutee.analysis.report.page  # so that its import is not counted

TINY = {
    "task.bits": 3,
    "population.size": 8,
    "arms": {"evolution": {"culture.enabled": False}, "culture": {}},
}


def measure(name: str, table: dict) -> None:
    results = tutee.run(tutee.load(TINY | table), progress=False)
    with tempfile.TemporaryDirectory() as folder:
        for what, write in {
            "report": partial(results.report, folder),
            "generations": partial(results.export, "generations", Path(folder, "rows.csv")),
            "champions": partial(results.export, "champions", Path(folder, "champions.json")),
        }.items():
            start = time.process_time()
            megabytes = write().stat().st_size / 1e6
            print(f"{name:6}{what:12}{time.process_time() - start:7.2f} s{megabytes:8.1f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--generations", type=int, default=10_000)
    options = parser.parse_args()
    rows = max(options.runs // 40, 1)
    sweep = {
        "evolution.mutation": [(row + 1) / (4 * rows) for row in range(rows)],
        "evolution.crossover": [column / 10 for column in range(10)],
    }
    measure("sweep", {"replicates": 2, "generations": 10, "environment.at": [5], "sweep": sweep})
    measure("long", {"replicates": 2, "generations": options.generations, "environment.every": 20})
