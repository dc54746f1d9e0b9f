"""One pupil's next lesson: what its teacher says, and what it says before and after."""

import numpy as np

from tutee.compiled.streams import Purpose
from tutee.model.activation import respond
from tutee.model.learning import NOBODY, partners
from tutee.model.network import Networks, pick
from tutee.model.teaching import lesson_of
from tutee.simulation.advance import Table
from tutee.simulation.generation import Simulation
from tutee.simulation.population import Arrays, Population
from tutee.simulation.settings import Job


def next_lesson(job: Job, state: Arrays, pupil: int) -> Table:
    """Returns a row for each stimulus and imitated node of a pupil of the next generation.

    A pupil that nobody teaches gives no columns.
    """
    with Simulation(job) as simulation:
        elders = simulation.restore(state)
        population, context = next(simulation.generations(elders))
        if (teacher := _teacher(population, elders, pupil)) is None:
            return {}
        stimuli = context.task.experience(teacher, context.world, context.key(Purpose.TASK))
    before, after = (pick(n, np.array([pupil])) for n in (population.innate, population.networks))
    lesson = lesson_of(teacher, stimuli, np.zeros(1, np.int64), context.settings.culture)
    nodes = np.flatnonzero((partner := partners(before, lesson)[0]) != NOBODY)
    steps, labels = np.arange(stimuli.lengths[0]), nodes + simulation.anatomy.inputs
    return {
        "stimulus": steps.repeat(len(nodes)),
        "node": np.tile(labels, len(steps)),
        "teacher": lesson.signals[steps[:, None], partner[nodes], 0].ravel(),
        "before": respond(before, stimuli, hidden=True)[steps[:, None], nodes, 0].ravel(),
        "after": respond(after, stimuli, hidden=True)[steps[:, None], nodes, 0].ravel(),
    }


def _teacher(population: Population, elders: Population, pupil: int) -> Networks | None:
    """Returns a pupil's teacher. No peer teaches a peer who teaches, so those are unchanged."""
    for kind, (teachers, teacher_of) in population.teachers.items():
        if teacher_of[pupil] != NOBODY:
            candidates = elders if kind == "elder" else population
            return pick(candidates.networks, teachers[teacher_of[[pupil]]])
    return None
