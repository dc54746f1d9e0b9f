"""One pupil's next lesson: what its teacher says, and what it says before and after."""

import numpy as np

from tutee.compiled.streams import Purpose
from tutee.model.activation import Stimuli, respond
from tutee.model.network import pick
from tutee.model.targets import partners
from tutee.model.teaching import Assignment
from tutee.model.topology import NOBODY
from tutee.simulation.advance import Table
from tutee.simulation.courses import social_course
from tutee.simulation.generation import Simulation
from tutee.simulation.population import Arrays, Population, Teaching
from tutee.simulation.settings import Job


def next_lesson(job: Job, state: Arrays, pupil: int) -> Table:
    """Returns a row for each stimulus and imitated node of a pupil of the next generation.

    The signals are all those of its first teacher, before any bottleneck, noise or shuffling. A
    pupil that nobody teaches gives no columns.
    """
    with Simulation(job) as simulation:
        population, context = next(simulation.generations(simulation.restore(state)))
        if (teaching := _first_teacher(population, pupil)) is None:
            return {}
        before, after = (
            pick(n, np.array([pupil])) for n in (population.innate, population.networks)
        )
        culture = context.settings.culture.model_copy(update={"shuffled": False})
        context = context._replace(
            settings=context.settings.model_copy(update={"culture": culture})
        )
        population.networks, population.traits = before, {}
        lesson, _ = social_course(teaching, population, context, context.key(Purpose.TEACHING))
    nodes = np.flatnonzero((partner := partners(before, lesson)) != NOBODY)
    stimuli = Stimuli(lesson.stimuli.values[:1], lesson.stimuli.lengths[:1])
    steps, labels = np.arange(stimuli.lengths[0]), nodes + simulation.anatomy.inputs
    return {
        "stimulus": steps.repeat(len(nodes)),
        "node": np.tile(labels, len(steps)),
        "teacher": lesson.signals[0, steps[:, None], partner[nodes]].ravel(),
        "before": respond(before, stimuli, hidden=True)[steps[:, None], nodes, 0].ravel(),
        "after": respond(after, stimuli, hidden=True)[steps[:, None], nodes, 0].ravel(),
    }


def _first_teacher(population: Population, pupil: int) -> Teaching | None:
    """Returns a pupil's first teacher, with that pupil alone."""
    for candidates, assignment in population.teaching.values():
        if len(teacher := assignment.agents()[pupil, :1, 0]) and teacher[0] != NOBODY:
            return Teaching(candidates, Assignment(teacher, np.zeros((1, 1, 1), np.int64)))
    return None
