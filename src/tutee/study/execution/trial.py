"""Tries a study's tasks, files and code before its runs start, and replays runs that it extends.

The trial refuses what only a task or a file can show to be wrong. It also compiles the kernels
once, in this process, so that workers find them in the cache.

Users' code can depend on anything: other modules, data frames, files, unseeded generators. Watching
sources would miss some of these, so generations are run twice and their numbers compared.
"""

import functools
import itertools
import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tutee.compiled.streams import Purpose
from tutee.errors import InputError
from tutee.model.decoding import decode
from tutee.model.genome import founders
from tutee.model.network import pick
from tutee.simulation.advance import advance
from tutee.simulation.dotted_keys import phases, references
from tutee.simulation.generation import Simulation
from tutee.simulation.population import Arrays
from tutee.simulation.settings import Job, Settings
from tutee.study.execution.pools import Pool
from tutee.study.execution.work import explain
from tutee.study.spec.contrasts import check_claims
from tutee.study.spec.definition import Condition, Study
from tutee.study.storage.files import deserialize
from tutee.study.storage.plan import Plan, run_key
from tutee.study.storage.runs import RunStore
from tutee.tasks.protocol import World
from tutee.tasks.settings import PythonSettings
from tutee.tasks.user_code import load_code, load_file

logger = logging.getLogger(__name__)

REPLAY_SECONDS = 2.0
"""For all conditions together, beyond the first two generations of each."""
TOLERANCE = 1e-9
"""Relative. On another CPU, a user's own NumPy code may differ in its last bits."""
AGENTS = 13
"""Few tasks have as many stimuli, inputs or outputs, so axes that were mixed up will show."""

_UNSEEDED = (
    "The same agents scored differently on a second try with the same seed. Draw random numbers "
    "only from the generator provided, and keep nothing from one call to the next."
)
_UNFAIR = (
    "An agent's score depends on its place in the population or on the others. Draw random "
    "numbers once for all agents, and take no mean over the first axis."
)
_FLAT = f"{AGENTS} random agents all had the same score, so selection may have nothing to go on."
_RUN_NAMES = {"arm", "replicate", "condition"}
_LINES_SHOWN = 12
_COUNTS = "population.islands", "culture.majority", "culture.lessons", "learning.lessons"
"""With more than one of these, a run takes other kernels."""


def try_study(study: Study) -> list[str]:
    """Runs two generations of each kind of condition, and logs what is about to be run.

    Returns the descriptions of the tasks. Raises InputError if a task or a file cannot be used.
    """
    cases, descriptions = _representatives(study, range(len(study.conditions))), []
    recorded: set[str] = set()
    for condition in (study.conditions[place] for place in cases):
        try:
            description, columns = _try(study.job(condition, 0), study)
        except InputError as error:
            where = f"{study.name} ({condition})" if len(cases) > 1 else study.name
            raise error.within(where) from error
        descriptions.append(description)
        recorded.update(columns)
    check_claims(study, recorded)
    descriptions = list(dict.fromkeys(filter(None, descriptions)))
    _log_distinct(descriptions)
    _log_distinct(_describe_schedule(each, study.generations) for each in study.conditions)
    for condition in study.conditions:
        if cause := _why_untaught(study, condition):
            logger.warning("In %s teaching changes nothing: %s.", condition, cause)
            break
    return descriptions


def problems(study: Study) -> list[str]:
    """Tries a study's tasks, rules and measures, and returns a sentence for each fault."""
    found = []
    for place in _representatives(study, range(len(study.conditions))):
        job = study.job(study.conditions[place], 0)
        try:
            found += (faults := list(_scoring_faults(job)))
            if not faults:
                _check_repeatable(job, advance(job, None, 3).tables["generations"])
        except InputError as error:
            found.append(str(error))
    return list(dict.fromkeys(found))


def replay_stored(plan: Plan, store: RunStore, pool: Pool) -> str | None:
    """Replays a stored run of each kind of condition that has the user's own data or code.

    Returns how the first that gives other numbers differs, or None. The replay is made where the
    runs will be, since a worker imports modules afresh and this process may hold older ones.
    """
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
            difference = pool.call(functools.partial(_replay, jobs[key], rows, state, seconds))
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


def _why_untaught(study: Study, condition: Condition) -> str:
    """Returns why culture, though enabled, changes no pupil, with the cure; or else nothing."""
    settings = condition.settings.at_most()
    culture, network = settings.culture, settings.network
    if culture.enabled and not any(each.at_most().is_taught for each in phases(settings)):
        return "there is no social lesson. Set culture.lessons or learning.social_share"
    verbal = settings.is_taught and (culture.targets, culture.imitate) == ("teacher", "verbal")
    if not verbal or min(network.plastic_layers, default=1) <= len(network.hidden):
        return ""
    task = settings.task
    own = isinstance(task, PythonSettings) and load_code(task.code, study.attachments)
    if culture.picker == "teacher" and hasattr(own, "lesson"):
        return ""
    cause = "without a hidden layer there is no verbal node"
    cure = "To imitate the answers, set culture.imitate = 'outputs'"
    return f"{'no hidden layer learns' if network.hidden else cause}. {cure}"


def _kind(values: Mapping[str, Any], sized: bool) -> str:
    """Returns a key that conditions share if one trial does for them all.

    Outside the task, a number matters only in being zero or not, and one of `_COUNTS` also in
    being more than 1. With `sized`, the sizes of the population and the network count too, since
    the user's files and tasks must fit them.
    """
    sizes = ("population.", "network.") if sized else ()
    exact = "task.", "schedule.", "after_change.task.", *sizes

    def reduced(key: str, value: Any) -> Any:
        if key.startswith(exact) or _is_choice(value):
            return value
        return min(value, 2) if key.endswith(_COUNTS) else bool(value)

    return json.dumps({key: reduced(key, value) for key, value in values.items()})


def _is_choice(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and any(map(_is_choice, value)))


def _try(job: Job, study: Study) -> tuple[str, list[str]]:
    """Runs generation 0 and one that is bred. Returns the task's description and the columns."""
    try:
        with Simulation(job) as simulation:
            description = "\n".join(simulation.task.describe())
        columns = advance(job, None, min(2, study.generations)).tables["generations"]
        if _uses_own_inputs(job.settings):
            _check_repeatable(job, columns)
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
    return description, list(columns)


def _scoring_faults(job: Job) -> Iterator[str]:
    """Scores a few agents in a plain and a reversed world, for each set of task parameters."""
    distinct = {each.task.model_dump_json(): each.task for each in phases(job.settings)}
    with Simulation(job) as simulation:
        task, some = simulation.task, np.array([5, 0, 3])
        networks = decode(
            founders(job.settings.network, simulation.anatomy, AGENTS, 0), simulation.units
        )
        for settings, reversed_ in itertools.product(distinct.values(), (False, True)):
            world = World(np.full(task.cases, reversed_), settings, task.first_state)
            first = task.assess(networks, world, 0).fitness
            task.chance(world)
            if not np.array_equal(first, task.assess(networks, world, 0).fitness):
                yield _UNSEEDED
            elif not np.allclose(first[some], task.assess(pick(networks, some), world, 0).fitness):
                yield _UNFAIR
            elif np.ptp(first) == 0 and not reversed_:
                yield _FLAT


def _check_repeatable(job: Job, rows: Mapping[str, Any]) -> None:
    """Runs a job's first generations a second time. Raises InputError unless they are `rows`."""
    load_file.cache_clear()  # a file may draw its random numbers as it is loaded
    again = advance(job, None, len(rows["generation"])).tables["generations"]
    if difference := _difference(rows, again):
        raise InputError(
            f"two tries with the same seed differ: {difference}. Draw random numbers only from the "
            "generator provided, not from np.random, and keep nothing from one call to the next"
        )


def _replay(job: Job, rows: Mapping[str, Any], state: Arrays | None, seconds: float) -> str | None:
    """Runs a stored run again, and returns the first difference, or None.

    `rows` are its first stored generations. Two of them are run again, and more for up to
    `seconds`. Then the agents of its last `state` are scored again, since an edit may matter only
    to fit agents or in a later world.
    """
    stored = len(rows["generation"])
    first = advance(job, None, min(2, stored))
    difference = _difference(rows, first.tables["generations"])
    if not difference and stored > 2:
        later = advance(job, first.state, stored, seconds)
        difference = _difference(rows, later.tables["generations"])
    if difference or state is None:
        return difference
    with Simulation(job) as simulation:
        last = simulation.restore(state)
        context = next(simulation.contexts(last.generation, last.world))
        world, key = last.world._replace(task=context.world.task), context.key(Purpose.TASK)
        fitness = simulation.task.assess(last.networks, world, key).fitness
    if np.allclose(fitness, last.scores, TOLERANCE, 0):
        return None
    return f"the agents of generation {last.generation} get other scores"


def _difference(before: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
    """Compares the rows `now` with the same generations of `before`, which begins at 0."""
    generations = now["generation"]
    # The chance level is no part of the model: it is a line to compare with.
    for name in (name for name in before if name != "chance"):
        old, new = before[name][generations], now.get(name, np.full(len(generations), np.nan))
        for row in np.flatnonzero(~np.isclose(new, old, TOLERANCE, 0, equal_nan=True))[:1]:
            return (
                f"{name} in generation {generations[row]} was {old[row]:.10g} and is now "
                f"{new[row]:.10g}"
            )
    return None


def _describe_schedule(condition: Condition, generations: int) -> str:
    settings = condition.settings
    environment, parts = settings.environment, []
    if planned := environment.planned(generations):
        parts.append(f"at {_listed(planned)}")
    if environment.chance:
        parts.append(f"at random, with chance {environment.chance:g} in each generation")
    line = (
        f"The world changes {' and '.join(parts)}"
        if parts
        else "The world does not change within the run"
    )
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
