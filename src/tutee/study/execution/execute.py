"""Carry a study out, in memory or in a folder.

What a study would cost, from a short trial of some of its conditions on this machine.
"""

import io
import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any, NamedTuple

from tutee.errors import InputError
from tutee.simulation.memory import PROCESS_BYTES, Memory, run_memory
from tutee.simulation.settings import Job
from tutee.study.execution.coordinator import Coordinator, Watcher
from tutee.study.execution.pools import Pool
from tutee.study.execution.trial import replay_stored, try_study
from tutee.study.spec.definition import Study
from tutee.study.storage.files import pack
from tutee.study.storage.folder import Folder
from tutee.study.storage.outcome import Outcome, outcome
from tutee.study.storage.plan import Plan, provenance
from tutee.study.storage.runs import RunStore

logger = logging.getLogger(__name__)


def execute(study: Study, folder: Folder | None, pool: Pool, watch: Watcher) -> Outcome:
    """Make the runs that are still to be made. A refused study leaves the folder untouched."""
    plan = planned(study, folder)
    if folder is None or not folder.holds_study():
        pool.prepare(len(set(plan.models)) * study.replicates)  # workers start during the trial
    tasks = try_study(study)
    if folder:
        with folder.locked():
            # Planned again, since another writer may have come and gone.
            return _execute_in(folder, folder.check(Plan.of(study)), tasks, pool, watch)
    ledger = RunStore({})
    Coordinator(study, plan.jobs(), ledger, pool, to_disk=False).run(watch)
    return outcome(study, plan.models, ledger, provenance(plan, tasks))


def planned(study: Study, folder: Folder | None) -> Plan:
    """The study's plan, if the folder can take it."""
    if study.code:
        logger.warning("%s runs Python code: %s", study.name, ", ".join(study.code))
    return folder.check(Plan.of(study)) if folder else Plan.of(study)


def _execute_in(
    folder: Folder, plan: Plan, tasks: list[str], pool: Pool, watch: Watcher
) -> Outcome:
    study, jobs, ledger = plan.study, plan.jobs(), folder.ledger()
    if (longest := max(map(ledger.lived, jobs))) > study.generations:
        raise InputError(f"{folder.path} holds runs of {longest} generations; ask for no fewer")
    pool.prepare(sum(ledger.lived(key) < study.generations for key in jobs))
    if difference := replay_stored(plan, ledger, pool):
        raise folder.refusal([difference])
    for damage in folder.adopt(plan, tasks):
        logger.warning("%s; writing it anew", damage)
    unfinished = [key for key in jobs if ledger.lived(key) < study.generations]
    for key in unfinished:
        ledger.require_state(key)
    for damage in ledger.damage.values():
        logger.warning("%s; making its run again", damage)
    ledger.tidy()
    if done := len(jobs) - len(unfinished):
        logger.info("%s of %s runs are done already", f"{done:,}", f"{len(jobs):,}")
    Coordinator(study, jobs, ledger, pool, to_disk=True).run(watch)

    result, parquet = outcome(study, plan.models, ledger, folder.record()), io.BytesIO()
    result.table("generations").rechunk().write_parquet(parquet)
    try:
        folder.write_generations(parquet.getvalue())
    except PermissionError as error:  # on Windows, while another program has the old table open
        logger.warning("%s; close it, and run the study again to renew it", error)
    return result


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
    try_study(study)
    ledger = folder.ledger() if folder else RunStore({})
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
        needs.append(run_memory(job.settings, sizes[task]))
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
