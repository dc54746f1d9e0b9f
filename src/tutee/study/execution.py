"""Carry a study out, in memory or in a folder."""

import io
import logging

from tutee.errors import InputError
from tutee.study.coordinator import Coordinator, Watcher
from tutee.study.definition import Study
from tutee.study.folder import Folder
from tutee.study.ledger import Ledger
from tutee.study.opening import outcome
from tutee.study.outcome import Outcome
from tutee.study.plan import Plan
from tutee.study.pools import Pool
from tutee.study.provenance import provenance
from tutee.study.rehearsal import rehearse, replay_stored

logger = logging.getLogger(__name__)


def execute(study: Study, folder: Folder | None, pool: Pool, watch: Watcher) -> Outcome:
    """Make the runs that are still to be made. A refused study leaves the folder untouched."""
    plan = planned(study, folder)
    if folder is None or not folder.holds_study():
        pool.prepare(len(set(plan.models)) * study.replicates)  # workers start during the trial
    tasks = rehearse(study)
    if folder:
        with folder.locked():
            # Planned again, since another writer may have come and gone.
            return _execute_in(folder, folder.check(Plan.of(study)), tasks, pool, watch)
    ledger = Ledger({})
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
