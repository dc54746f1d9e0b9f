"""What is in force in each generation: the state of the world and the scheduled settings."""

import bisect
import functools
import itertools
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.streams import Streams
from tutee.simulation.resolution import phase
from tutee.simulation.settings import Settings
from tutee.tasks.environment import Environment
from tutee.tasks.protocol import World


class Moment(NamedTuple):
    """One generation's circumstances."""

    generation: int
    settings: Settings
    world: World
    changed: bool
    """Whether a change begins now: a reversal, or new task parameters."""


class Timeline:
    """One replicate's circumstances, which do not depend on its agents."""

    def __init__(self, settings: Settings, streams: Streams) -> None:
        self._settings = settings
        self._environment = Environment(settings.environment, streams)
        self._steps = [0, *sorted(map(int, settings.schedule))]
        self._task_steps = {int(at) for at, step in settings.schedule.items() if step.task}
        self._phase = functools.cache(functools.partial(phase, settings))

    def changes_at(self, generation: int) -> bool:
        """Whether a change begins in this generation."""
        return generation in self._task_steps or self._environment.changes_at(generation)

    def moments(self, first: int, reversed_: NDArray[np.bool_]) -> Iterator[Moment]:
        """From a generation on, given the cases that were reversed in the one before."""
        over, aftermath = self._settings.environment.over, self._settings.after_change.generations
        reversals = deque(filter(self._environment.changes_at, range(first - over, first)), over)
        last_change = max(filter(self.changes_at, range(first - aftermath, first)), default=None)
        world = World(reversed_, self._settings.task)
        for generation in itertools.count(first):
            if changed := self.changes_at(generation):
                last_change = generation
                if self._environment.changes_at(generation):
                    reversals.append(generation)
            step = self._steps[bisect.bisect(self._steps, generation) - 1]
            settings = self._phase(
                step, last_change is not None and generation - last_change < aftermath
            )
            reversed_ = self._environment.step(reversed_, generation, reversals)
            if reversed_ is not world.reversed or settings.task is not world.task:
                world = World(reversed_, settings.task)
            yield Moment(generation, settings, world, changed)
