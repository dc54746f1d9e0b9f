"""Checks of users' tasks, rules and measures: on a few agents, and by running generations again.

Users' code can depend on anything: other modules, data frames, files, unseeded generators. Watching
sources would miss some of these, so generations are run twice and their numbers compared.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tutee.compiled.streams import Purpose
from tutee.errors import InputError
from tutee.model.genome import founders
from tutee.model.network import Networks, decode, pick
from tutee.simulation.advance import advance
from tutee.simulation.dotted_keys import phases
from tutee.simulation.generation import Simulation
from tutee.simulation.population import Arrays
from tutee.simulation.settings import Job
from tutee.tasks.protocol import Task, World
from tutee.tasks.user_code import load_file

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


def problems(job: Job) -> list[str]:
    """Tries a job's task, rules and measures, and returns a sentence for each fault."""
    try:
        with Simulation(job) as simulation:
            networks = decode(founders(job.settings.network, simulation.anatomy, AGENTS, 0))
            found = [
                problem
                for world in _worlds(job, simulation.task.cases)
                for problem in _of_scores(simulation.task, networks, world)
            ]
        if not found and (
            problem := unrepeatable(job, advance(job, None, 3).tables["generations"])
        ):
            found.append(problem)
    except InputError as error:
        return [str(error)]
    return list(dict.fromkeys(found))


def _worlds(job: Job, cases: int) -> Iterator[World]:
    """Yields a plain and a reversed world for each set of task parameters."""
    tasks = {each.task.model_dump_json(): each.task for each in phases(job.settings)}
    for task in tasks.values():
        for reversed_ in (False, True):
            yield World(np.full(cases, reversed_), task)


def _of_scores(task: Task, networks: Networks, world: World) -> Iterator[str]:
    first = task.assess(networks, world, 0).fitness
    task.chance(world)
    some = np.array([5, 0, 3])
    if not np.array_equal(first, task.assess(networks, world, 0).fitness):
        yield _UNSEEDED
    elif not np.allclose(first[some], task.assess(pick(networks, some), world, 0).fitness):
        yield _UNFAIR
    elif np.ptp(first) == 0 and not world.reversed.any():
        yield _FLAT


TOLERANCE = 1e-9
"""Relative. On another CPU, a user's own NumPy code may differ in its last bits."""


def unrepeatable(job: Job, rows: Mapping[str, Any]) -> str | None:
    """Runs a job's first generations a second time. Says what is wrong if they are not `rows`."""
    load_file.cache_clear()  # a file may draw its random numbers as it is loaded
    again = advance(job, None, len(rows["generation"])).tables["generations"]
    if difference := _difference(rows, again):
        return (
            f"two tries with the same seed differ: {difference}. Draw random numbers only from the "
            "generator provided, not from np.random, and keep nothing from one call to the next"
        )
    return None


def replay(job: Job, rows: Mapping[str, Any], state: Arrays | None, seconds: float) -> str | None:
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
        context = next(simulation.contexts(last.generation, last.reversed))
        world, key = context.world._replace(reversed=last.reversed), context.key(Purpose.TASK)
        fitness = simulation.task.assess(last.networks, world, key).fitness
    if np.allclose(fitness, last.fitness, TOLERANCE, 0):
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
