"""What a study would cost, from a short trial of some of its conditions on this machine."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any, NamedTuple

from tutee.simulation.job import Job
from tutee.simulation.memory import PROCESS_BYTES, Memory
from tutee.study.definition import Study
from tutee.study.execution import planned
from tutee.study.folder import Folder
from tutee.study.ledger import Ledger
from tutee.study.packing import pack
from tutee.study.rehearsal import rehearse

_MODELS_TRIED = 24
_GENERATIONS_TRIED = 40
_SECONDS_EACH = 0.25
_CHECKPOINTS_PER_WORKER = 4
"""The coordinator has two batches out for each worker, and holds each as sent and as returned."""
_ROW_BYTES = 1000


class Estimate(NamedTuple):
    """The work that is still to do."""

    runs: int
    seconds: float
    """On one core."""
    disk_bytes: float
    memory: Memory
    """Of the largest run."""
    table_bytes: int
    """What the study's table of generations takes while it is put together."""

    def memory_in_all(self, workers: int) -> int:
        """The most bytes that the study needs on one machine, its coordinator included."""
        if workers == 1:  # the coordinator makes the runs itself
            return self.memory.peak + self.table_bytes
        each = self.memory.peak + _CHECKPOINTS_PER_WORKER * self.memory.checkpoint
        return workers * each + PROCESS_BYTES + self.table_bytes


def estimate(study: Study, folder: Folder | None = None) -> Estimate:
    """Refuse the study as running it would, or say what it would cost. Writes nothing."""
    jobs = planned(study, folder).jobs()
    rehearse(study)
    ledger = folder.ledger() if folder else Ledger({})
    left: dict[str, list[tuple[Job, int]]] = defaultdict(list)
    for key, job in jobs.items():
        if (generations := study.generations - ledger.lived(key)) > 0:
            left[key.partition("-")[0]].append((job, generations))
    if not left:
        return Estimate(0, 0, 0, Memory(0, 0), 0)
    # Models are named by their hashes, so the first few names are a fair sample.
    costs = [_cost(left[model], study.generations) for model in sorted(left)[:_MODELS_TRIED]]
    seconds, disk = (fmean(column) * len(left) for column in zip(*costs, strict=True))
    memory = _memory(runs[0][0] for runs in left.values())
    rows = len(study.conditions) * study.replicates * study.generations
    return Estimate(sum(map(len, left.values())), seconds, disk, memory, rows * _ROW_BYTES)


def _memory(jobs: Iterable[Job]) -> Memory:
    """The memory of the largest of some runs. Each distinct task is built once, for its size."""
    from tutee.simulation.generation import Simulation

    sizes, needs = {}, []
    for job in jobs:
        if (task := job.settings.task.model_dump_json()) not in sizes:
            with Simulation(job) as simulation:
                sizes[task] = simulation.task.dimensions
        needs.append(job.settings.memory(sizes[task]))
    return max(needs)


def _cost(runs: list[tuple[Job, int]], length: int) -> tuple[float, float]:
    """The seconds and bytes of one model's runs, given how many generations each has to go."""
    from tutee.simulation.advance import advance

    job, generations = runs[0][0], sum(count for _, count in runs)
    start = time.perf_counter()
    state, tables, champion = advance(job, None, min(length, _GENERATIONS_TRIED), _SECONDS_EACH)
    seconds, lived = time.perf_counter() - start, int(state["generation"]) + 1

    settings, environment = job.settings, job.settings.environment
    saved = 1 + len(environment.planned(length)) + environment.chance * length
    saved += settings.population.size * sum(at < length for at in settings.measures.snapshots)
    each_run = _size(state) + _size({"": [champion.encoding]}) + saved * _size(champion.columns())
    # A generation's row is stored with its run, and again in generations.parquet.
    each_generation = (
        2 * _size(tables["generations"]) + _size(tables.get("genealogy", {}))
    ) / lived
    return seconds / lived * generations, each_run * len(runs) + each_generation * generations


def _size(columns: Mapping[str, Any]) -> int:
    return len(pack({"": columns}, compress=True))
