"""A short trial of a study before any run starts, and a replay of the runs that it would extend.

The trial refuses what only a task or a file can show to be wrong. It also compiles the kernels
once, in this process, so that workers find them in the cache.
"""

import functools
import json
import logging
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tutee.errors import InputError
from tutee.simulation.dotted_keys import references
from tutee.simulation.settings import Job, Settings
from tutee.study.execution.pools import Pool
from tutee.study.execution.work import explain
from tutee.study.spec.definition import Condition, Study
from tutee.study.storage.files import deserialize
from tutee.study.storage.plan import Plan, run_key
from tutee.study.storage.runs import RunStore

logger = logging.getLogger(__name__)

REPLAY_SECONDS = 2.0
"""For all conditions together, beyond the first two generations of each."""
_RUN_NAMES = {"arm", "replicate", "condition"}
_LINES_SHOWN = 12


def try_study(study: Study) -> list[str]:
    """Runs two generations of each kind of condition, and logs what is about to be run.

    Returns the descriptions of the tasks. Raises InputError if a task or a file cannot be used.
    """
    cases, descriptions = _representatives(study, range(len(study.conditions))), []
    for condition in (study.conditions[place] for place in cases):
        try:
            descriptions.append(_try(study.job(condition, 0), study))
        except InputError as error:
            where = f"{study.name} ({condition})" if len(cases) > 1 else study.name
            raise error.within(where) from error
    descriptions = list(dict.fromkeys(filter(None, descriptions)))
    _log_distinct(descriptions)
    _log_distinct(_describe_schedule(each, study.generations) for each in study.conditions)
    if untaught := next(filter(_cannot_teach, study.conditions), None):
        logger.warning(
            "In %s teaching changes nothing: without a hidden layer there is no verbal node. "
            "To imitate the answers, set culture.imitate = 'outputs'.",
            untaught,
        )
    return descriptions


def replay_stored(plan: Plan, store: RunStore, pool: Pool) -> str | None:
    """Replays a stored run of each kind of condition that has the user's own data or code.

    Returns how the first that gives other numbers differs, or None. The replay is made where the
    runs will be, since a worker imports modules afresh and this process may hold older ones.
    """
    from tutee.simulation.checks import replay

    study, jobs = plan.study, plan.jobs()
    longest = [
        max((run_key(model, each) for each in range(study.replicates)), key=store.length)
        for model in plan.models
    ]
    begun = (place for place, key in enumerate(longest) if store.length(key))
    own = (place for place in begun if _uses_own_inputs(jobs[longest[place]].settings))
    for place in (cases := _representatives(study, own)):
        key = longest[place]
        pieces = list(store.parts(key, "generations"))
        rows = {name: np.concatenate([each[name] for each in pieces]) for name in pieces[0]}
        try:
            state = deserialize(store.state(key) or b"", "state")["state"]
        except KeyError:
            state = None
        try:
            seconds = REPLAY_SECONDS / len(cases)
            difference = pool.call(functools.partial(replay, jobs[key], rows, state, seconds))
        except ValueError as error:
            difference = explain(error)
        if difference:
            where = f"in a replay of {study.conditions[place]}"
            return f"its code or data now give other numbers; {where}, {difference}"
    return None


def _uses_own_inputs(settings: Settings) -> bool:
    """Returns whether a run depends on files, code or environments outside tutee."""
    return bool(references(settings)) or not settings.task.dimensions()


def _representatives(study: Study, among: Iterable[int]) -> list[int]:
    """Returns the index of one condition for each `_kind` among those given."""
    cases: dict[str, int] = {}
    for place in among:
        sized = bool(study.references) or not study.conditions[place].settings.task.dimensions()
        cases.setdefault(_kind(study.identities[place], sized), place)
    return list(cases.values())


def _cannot_teach(condition: Condition) -> bool:
    culture, network = condition.settings.culture, condition.settings.network
    return culture.enabled and culture.imitate == "verbal" and not network.hidden


def _kind(values: Mapping[str, Any], sized: bool) -> str:
    """Returns a key that conditions share if one trial does for them all.

    Outside the task, a number matters only in being zero or not. With `sized`, the sizes of the
    population and the network count too, since the user's files and tasks must fit them.
    """
    exact = ("task.", "schedule.", "population.", "network.") if sized else ("task.", "schedule.")
    return json.dumps(
        {
            key: value if key.startswith(exact) or _is_choice(value) else bool(value)
            for key, value in values.items()
        }
    )


def _is_choice(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and any(map(_is_choice, value)))


def _try(job: Job, study: Study) -> str:
    """Runs generation 0 and one that is bred and taught. Returns the task's description."""
    from tutee.simulation.advance import advance
    from tutee.simulation.checks import unrepeatable
    from tutee.simulation.generation import Simulation

    try:
        with Simulation(job) as simulation:
            description = "\n".join(simulation.task.describe())
        columns = advance(job, None, min(2, study.generations)).tables["generations"]
        if _uses_own_inputs(job.settings) and (problem := unrepeatable(job, columns)):
            raise InputError(problem)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        if any(reference.is_code for reference in references(job.settings)):
            raise InputError(f"a trial of its Python code ended in {explain(error)}") from error
        raise
    if taken := columns.keys() & {*_RUN_NAMES, *study.sweep}:
        raise InputError(
            f"a measure is named {min(taken)!r}, which names runs; rename it", "measures.record"
        )
    return description


def _describe_schedule(condition: Condition, generations: int) -> str:
    settings = condition.settings
    environment, parts = settings.environment, []
    if planned := environment.planned(generations):
        parts.append(f"at {_listed(planned)}")
    if environment.chance:
        parts.append(f"at random, with chance {environment.chance:g} in each generation")
    line = f"The world changes {' and '.join(parts)}" if parts else "No reversal within the run"
    steps = sorted(at for at in map(int, settings.schedule) if at < generations)
    return line + (f"; settings change at {_listed(steps)}" if steps else "")


def _listed(generations: list[int]) -> str:
    if len(generations) > 24:
        return f"{_listed(generations[:6])}, ... {generations[-1]} ({len(generations):,} times)"
    return ", ".join(map(str, generations))


def _log_distinct(notes: Iterable[str]) -> None:
    for number, note in enumerate(dict.fromkeys(notes)):
        if number == _LINES_SHOWN:
            logger.info("... and so on, for other conditions")
            break
        logger.info("%s", note)
