"""Tries a task, and the user's rules and measures, on a few agents to find what is wrong."""

from collections.abc import Iterator

import numpy as np

from tutee.errors import InputError
from tutee.model.founders import founders
from tutee.model.network import Networks, decode, pick
from tutee.simulation.advance import advance
from tutee.simulation.generation import Simulation
from tutee.simulation.job import Job
from tutee.simulation.replay import unrepeatable
from tutee.simulation.resolution import phases
from tutee.tasks.protocol import Task, World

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
    """A sentence for each fault."""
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
    """Every set of parameters, both ways round."""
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
