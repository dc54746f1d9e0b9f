"""When the world changes and what each change reverses. The same for all arms of a replicate."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.streams import Purpose, Streams, shuffled, uniforms
from tutee.tasks.settings import EnvironmentSettings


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
