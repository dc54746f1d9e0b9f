"""When the world changes, what each change reverses, and which settings are in force.

None of this depends on the agents, so all arms of a replicate meet the same changes.
"""

import bisect
import functools
import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.streams import Purpose, Streams, shuffled, uniforms
from tutee.simulation.dotted_keys import phase
from tutee.simulation.settings import Settings
from tutee.tasks.protocol import World


class TimeStep(NamedTuple):
    """The settings and the world of one generation."""

    generation: int
    settings: Settings
    world: World
    changed: bool
    """Whether a change begins now: a reversal, or new task parameters."""


class Timeline:
    """One replicate's changes and schedule."""

    def __init__(self, settings: Settings, streams: Streams) -> None:
        self._settings, self._streams = settings, streams
        environment = settings.environment
        self._at, self._every = frozenset(environment.at), environment.every
        self._chance = environment.chance
        self._steps = [0, *sorted(map(int, settings.schedule))]
        self._task_steps = {int(at) for at, step in settings.schedule.items() if step.task}
        self._phase = functools.cache(functools.partial(phase, settings))

    def changes_at(self, generation: int) -> bool:
        """Returns whether a change of any kind begins in this generation."""
        return generation in self._task_steps or self._reverses_at(generation)

    def steps(
        self,
        first: int,
        world: World,
        move: Callable[[World, int], tuple[float, ...]] | None = None,
    ) -> Iterator[TimeStep]:
        """Yields the generations from `first` on, given the world of the one before.

        If the world has a state, a change has `move` give the next one, and reverses nothing.
        """
        over, lasting = self._settings.environment.over, self._settings.after_change.generations
        reversals = deque(filter(self._reverses_at, range(first - over, first)), over)
        last_change = max(filter(self.changes_at, range(first - lasting, first)), default=-math.inf)
        for generation in itertools.count(first):
            if changed := self.changes_at(generation):
                last_change = generation
            step = self._steps[bisect.bisect(self._steps, generation) - 1]
            settings = self._phase(step, generation - last_change < lasting)
            if settings.task is not world.task:
                world = world._replace(task=settings.task)
            if begins := changed and self._reverses_at(generation):
                reversals.append(generation)
            if reversals and generation - reversals[-1] < over and not (move and world.state):
                reversed_ = self._reverse(world.reversed, generation, reversals)
                world = world._replace(reversed=reversed_)
            elif begins and move:
                key = self._streams.key(Purpose.CHANGE_CASES, generation)
                world = world._replace(state=move(world, key))
            yield TimeStep(generation, settings, world, changed)

    def _reverses_at(self, generation: int) -> bool:
        every, chance = self._every, self._chance
        if generation < 1:
            return False
        if generation in self._at or (every and generation % every == 0):
            return True
        return chance > 0 and bool(
            uniforms(self._streams.key(Purpose.CHANGE_TIMES, generation), 1)[0] < chance
        )

    def _reverse(
        self, reversed_: NDArray[np.bool_], generation: int, starts: Iterable[int]
    ) -> NDArray[np.bool_]:
        """Returns the cases after this generation's share of the reversals begun at `starts`."""
        share, over = self._settings.environment.share, self._settings.environment.over
        for start in starts:
            if (age := generation - start) < over:
                count = max(round(share * len(reversed_)), math.ceil(share))
                cases = shuffled(self._streams.key(Purpose.CHANGE_CASES, start), len(reversed_))
                reversed_ = reversed_.copy()
                reversed_[cases[-(-count * age // over) : -(-count * (age + 1) // over)]] ^= True
        return reversed_
