"""Tasks that are a list of patterns with right answers, scored as 1 - mean squared error."""

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import kernel
from tutee.compiled.lanes import LANES, Floats, fill, load, store
from tutee.model.activation import Stimuli, respond, shared
from tutee.model.network import Networks
from tutee.model.selection import Fitness
from tutee.tasks.protocol import Assessment, Task, World
from tutee.tasks.settings import Dimensions


class Patterns(Task):
    """Answers lie in 0-1. Reversing a pattern turns each of its answers y into 1 - y."""

    def __init__(self, patterns: NDArray[np.floating], answers: NDArray[np.floating]) -> None:
        """Takes ``[pattern, input]`` and ``[pattern, output]``."""
        self._stimuli = shared(patterns)
        self._answers = np.array(answers, np.float32, order="C")
        self.cases = len(patterns)
        self.dimensions = Dimensions(patterns.shape[1], answers.shape[1], self.cases)
        self._last: tuple[World | None, Floats] = None, self._answers

    def examples(self, world: World) -> tuple[Stimuli, Floats]:
        known, answers = self._last
        if known is not world:
            answers = np.where(world.reversed[:, None], 1 - self._answers, self._answers)
            self._last = world, answers
        return self._stimuli, answers

    def assess(self, networks: Networks, world: World, key: int) -> Assessment:
        return Assessment(score(networks, *self.examples(world)))

    def experience(self, networks: Networks, world: World, key: int) -> Stimuli:
        return self._stimuli

    def chance(self, world: World) -> float:
        """Returns the score of the best constant answer."""
        return 1 - float(self.examples(world)[1].var(axis=0, dtype=np.float64).mean())


def parity(bits: int) -> Patterns:
    """Returns bit parity (L4.4, S4): the answer is 1 for an odd number of ones."""
    patterns = np.arange(2**bits)[:, None] >> np.arange(bits)[::-1] & 1
    return Patterns(patterns * 1.0, patterns.sum(axis=1, keepdims=True) % 2.0)


def score(networks: Networks, stimuli: Stimuli, answers: Floats) -> Fitness:
    """Returns ``[agent]``: 1 - the mean squared error."""
    responses, fitness = respond(networks, stimuli), np.empty(networks.agents)
    _score(responses, answers, fitness)
    return fitness


@kernel
def _score(responses: Floats, answers: Floats, fitness: Fitness) -> None:
    """Overwrites the start of `responses`."""
    for step in range(answers.shape[0]):
        for output in range(answers.shape[1]):
            for first in range(0, len(fitness), LANES):
                error = load(responses, (step, output, first)) - answers[step, output]
                before = load(responses, (0, 0, first)) if step or output else fill(0.0)
                store(responses, (0, 0, first), before + error * error)
    for agent in range(len(fitness)):
        fitness[agent] = 1.0 - responses[0, 0, agent] / answers.size
