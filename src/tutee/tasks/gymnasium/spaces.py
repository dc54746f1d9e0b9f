"""Between an environment's spaces and a network's inputs and outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tutee.compiled.lanes import Floats
from tutee.errors import InputError
from tutee.model.activation import MAX_STIMULUS
from tutee.tasks.foreign import numbers


class Senses:
    """A discrete observation is one-hot. A number is scaled to ±1 if it has both bounds."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        if not space.is_np_flattenable:
            raise InputError(f"its observations, {space}, have no fixed size")
        self._space, self.size = space, spaces.flatdim(space)
        self.centre, self.scale = np.zeros(self.size), np.ones(self.size)
        if isinstance(space, spaces.Box):
            low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
            bounded = (low > -MAX_STIMULUS) & (high < MAX_STIMULUS) & (low < high)
            self.centre[bounded] = (high[bounded] + low[bounded]) / 2
            self.scale[bounded] = (high[bounded] - low[bounded]) / 2

    def inputs(self, observations: Sequence[Any]) -> NDArray[np.float64]:
        """[observation, input]"""
        if not isinstance(self._space, spaces.Box):
            observations = [spaces.flatten(self._space, each) for each in observations]
        rows = np.array(observations).reshape(len(observations), -1)
        if rows.shape[1] != self.size or not abs(rows).max() <= MAX_STIMULUS:
            shape = {"observations": None, "numbers": self.size}
            numbers(rows, "its observations", shape, MAX_STIMULUS)
        return np.asarray((rows - self.centre) / self.scale)


class Choice:
    """An output for each action, and the strongest is taken. Mirrored, the first is the last."""

    linear = True

    def __init__(self, space: "spaces.Discrete[Any]") -> None:
        self._start, self.size = int(space.start), int(space.n)

    def actions(self, outputs: Floats, mirrored: NDArray[np.bool_]) -> Sequence[Any]:
        """From [episode, output] and [episode]."""
        chosen = outputs.argmax(axis=1)
        return list((np.where(mirrored, self.size - 1 - chosen, chosen) + self._start).tolist())


class Levers:
    """An output for each number, stretched between its bounds. Mirrored, low is high."""

    linear = False

    def __init__(self, space: spaces.Box) -> None:
        self._space, self.size = space, space.low.size

    def actions(self, outputs: Floats, mirrored: NDArray[np.bool_]) -> Sequence[Any]:
        """From [episode, output] and [episode]."""
        low, high = self._space.low, self._space.high
        shares = np.where(mirrored[:, None], 1 - outputs, outputs).reshape(-1, *low.shape)
        return list((low * (1 - shares) + high * shares).clip(low, high).astype(low.dtype))


def controls(space: spaces.Space[Any]) -> Choice | Levers:
    """How outputs become actions."""
    if isinstance(space, spaces.Discrete):
        return Choice(space)
    if isinstance(space, spaces.Box) and space.is_bounded() and space.low.dtype.kind == "f":
        return Levers(space)
    raise InputError(f"its actions are {space}; use Discrete, or a bounded Box of floats")
