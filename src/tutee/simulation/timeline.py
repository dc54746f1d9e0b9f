"""What is in force in each generation: the state of the world and the scheduled settings.

When the world changes and what each change reverses. The same for all arms of a replicate.
"""

import bisect
import functools
import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.streams import Purpose, Streams, shuffled, uniforms
from tutee.simulation.dotted_keys import phase
from tutee.simulation.settings import Settings
from tutee.tasks.protocol import World
from tutee.tasks.settings import EnvironmentSettings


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


class Environment:
    """One replicate's changes."""

    def __init__(self, settings: EnvironmentSettings, streams: Streams) -> None:
        self._settings, self._streams, self._at = settings, streams, frozenset(settings.at)

    def changes_at(self, generation: int) -> bool:
        """Whether a change begins in this generation."""
        every, chance = self._settings.every, self._settings.chance
        if generation < 1:
            return False
        if generation in self._at or (every and generation % every == 0):
            return True
        return chance > 0 and bool(
            uniforms(self._streams.key(Purpose.CHANGE_TIMES, generation), 1)[0] < chance
        )

    def step(
        self, before: NDArray[np.bool_], generation: int, begun: Iterable[int]
    ) -> NDArray[np.bool_]:
        """Which cases are reversed, given the last generation's and the changes begun lately.

        Returns `before` itself when no change is under way.
        """
        share, over = self._settings.share, self._settings.over
        now = before
        for start in begun:
            if (age := generation - start) < over:
                count = max(round(share * len(before)), math.ceil(share))
                cases = shuffled(self._streams.key(Purpose.CHANGE_CASES, start), len(before))
                now = now.copy()
                now[cases[-(-count * age // over) : -(-count * (age + 1) // over)]] ^= True
        return now
