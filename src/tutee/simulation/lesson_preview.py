"""One pupil's next lesson: what its teacher says, and what it says before and after."""

import numpy as np

from tutee.compiled.lanes import Floats
from tutee.compiled.streams import Purpose
from tutee.model.activation import Stimuli, respond
from tutee.model.learning import NOBODY
from tutee.model.network import Networks, pick, verbal_nodes
from tutee.model.settings import CultureSettings
from tutee.simulation.advance import Table
from tutee.simulation.generation import Simulation
from tutee.simulation.population import Arrays, Population
from tutee.simulation.settings import Job


def next_lesson(job: Job, state: Arrays, pupil: int) -> Table:
    """A row for each stimulus and imitated node of a pupil of the generation after `state`.

    A pupil that nobody teaches gives no columns.
    """
    with Simulation(job) as simulation:
        elders = simulation.restore(state)
        population, context = next(simulation.generations(elders))
        if (teacher := _teacher(population, elders, pupil)) is None:
            return {}
        stimuli = context.task.experience(teacher, context.world, context.key(Purpose.TASK))
    before, after = (pick(n, np.array([pupil])) for n in (population.innate, population.networks))
    own, echoed = _imitated(before, teacher, context.settings.culture)
    stimulus, label = np.meshgrid(
        np.arange(stimuli.lengths[0]), np.array(own, int) + simulation.anatomy.inputs, indexing="ij"
    )
    return {
        "stimulus": stimulus.ravel(),
        "node": label.ravel(),
        "teacher": _signals(teacher, stimuli, echoed),
        "before": _signals(before, stimuli, own),
        "after": _signals(after, stimuli, own),
    }


def _teacher(population: Population, elders: Population, pupil: int) -> Networks | None:
    """Returns a pupil's teacher. No peer teaches a peer who teaches, so those are unchanged."""
    for kind, (teachers, teacher_of) in population.teachers.items():
        if teacher_of[pupil] != NOBODY:
            candidates = elders if kind == "elder" else population
            return pick(candidates.networks, teachers[teacher_of[[pupil]]])
    return None


def _imitated(
    pupil: Networks, teacher: Networks, culture: CultureSettings
) -> tuple[list[int], list[int]]:
    """The pupil's nodes that are given a target, and the teacher's that give it (L3.13)."""
    own, echoed = (verbal_nodes(one)[0].nonzero()[0].tolist() for one in (pupil, teacher))
    if culture.match == "label":
        own = echoed = sorted({*own} & {*echoed})
    _, hidden, outputs = pupil.anatomy
    verbal = 0 if culture.imitate == "outputs" else min(len(own), len(echoed))
    answers = [] if culture.imitate == "verbal" else list(range(hidden, hidden + outputs))
    return own[:verbal] + answers, echoed[:verbal] + answers


def _signals(network: Networks, stimuli: Stimuli, nodes: list[int]) -> Floats:
    return respond(network, stimuli, hidden=True)[: stimuli.lengths[0], nodes, 0].ravel()
