"""Converts observations to a network's inputs, and its outputs to actions."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tutee.compiled.lanes import Floats
from tutee.errors import InputError
from tutee.model.activation import MAX_STIMULUS
from tutee.tasks.user_code import numbers


class ObservationEncoder(NamedTuple):
    """Flattens observations as Gymnasium does, then subtracts `centre` and divides by `scale`."""

    space: spaces.Space[Any]
    centre: NDArray[np.float64]
    scale: NDArray[np.float64]

    @classmethod
    def of(cls, space: spaces.Space[Any]) -> Self:
        """The encoder that scales to ±1 each number of a Box that has both bounds."""
        if not space.is_np_flattenable:
            raise InputError(f"its observations, {space}, have no fixed size")
        low, high = np.concatenate(list(_bounds(space)), axis=1)
        bounded = (low > -MAX_STIMULUS) & (high < MAX_STIMULUS) & (low < high)
        low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
        return cls(space, (high + low) / 2, (high - low) / 2)

    @property
    def size(self) -> int:
        """The number of inputs."""
        return len(self.centre)

    def inputs(self, observations: Sequence[Any]) -> NDArray[np.float64]:
        """Returns [observation, input]. Raises InputError for a wrong size or a huge number."""
        if not isinstance(self.space, spaces.Box):
            observations = [spaces.flatten(self.space, each) for each in observations]
        rows = np.array(observations).reshape(len(observations), -1)
        if rows.shape[1] != self.size or not abs(rows).max() <= MAX_STIMULUS:
            shape = {"observations": None, "numbers": self.size}
            numbers(rows, "its observations", shape, MAX_STIMULUS)
        return np.asarray((rows - self.centre) / self.scale)


def _bounds(space: spaces.Space[Any]) -> Iterator[NDArray[np.float64]]:
    """[low or high, input] for each part, in the order of `spaces.flatten`. Only a Box has any."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for part in space.values() if isinstance(space, spaces.Dict) else space:
            yield from _bounds(part)
    elif isinstance(space, spaces.Box):
        yield np.array([space.low.ravel(), space.high.ravel()], np.float64)
    else:
        yield np.full((2, spaces.flatdim(space)), np.nan)


class ActionDecoder(Protocol):
    """Turns a network's outputs into actions of one space."""

    size: int
    """The number of outputs."""
    linear: bool
    """Whether it takes the outputs before the sigmoid, which rounds strong ones to equal values."""

    def actions(self, outputs: Floats, mirrored: NDArray[np.bool_]) -> Sequence[Any]:
        """An action for each row of `outputs`, [episode, output]. `mirrored` is [episode]."""


def _strongest(outputs: Floats, mirrored: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The index of each row's highest output, counted from the end in mirrored rows."""
    chosen: NDArray[np.int64] = outputs.argmax(axis=1)
    return np.where(mirrored, outputs.shape[1] - 1 - chosen, chosen)


class DiscreteDecoder:
    """An output for each action, and the strongest is taken. Mirrored, the first is the last."""

    linear = True

    def __init__(self, space: "spaces.Discrete[Any]") -> None:
        self._start, self.size = int(space.start), int(space.n)

    def actions(self, outputs: Floats, mirrored: NDArray[np.bool_]) -> Sequence[Any]:
        return list((_strongest(outputs, mirrored) + self._start).tolist())


class MultiDiscreteDecoder:
    """A group of outputs for each component, in row-major order, read like a Discrete action."""

    linear = True

    def __init__(self, space: "spaces.MultiDiscrete[Any]") -> None:
        edges = [0, *itertools.accumulate(space.nvec.ravel().tolist())]
        self._space, self.size = space, edges[-1]
        self._groups = [slice(*pair) for pair in itertools.pairwise(edges)]

    def actions(self, outputs: Floats, mirrored: NDArray[np.bool_]) -> Sequence[Any]:
        chosen = np.stack([_strongest(outputs[:, group], mirrored) for group in self._groups], 1)
        start = self._space.start
        return list((chosen.reshape(-1, *start.shape) + start).astype(self._space.dtype))


class MultiBinaryDecoder:
    """An output for each bit, which is 1 if the output is above a half. Mirrored, bits flip."""

    linear = True

    def __init__(self, space: spaces.MultiBinary) -> None:
        self._space, self.size = space, spaces.flatdim(space)

    def actions(self, outputs: Floats, mirrored: NDArray[np.bool_]) -> Sequence[Any]:
        bits = (outputs > 0) ^ mirrored[:, None]
        return list(bits.reshape(-1, *self._space.shape).astype(self._space.dtype))


class BoxDecoder:
    """An output for each number, stretched between its bounds. Mirrored, low is high."""

    linear = False

    def __init__(self, space: spaces.Box) -> None:
        self._space, self.size = space, space.low.size

    def actions(self, outputs: Floats, mirrored: NDArray[np.bool_]) -> Sequence[Any]:
        low, high = self._space.low, self._space.high
        shares = np.where(mirrored[:, None], 1 - outputs, outputs).reshape(-1, *low.shape)
        return list((low * (1 - shares) + high * shares).clip(low, high).astype(low.dtype))


def action_decoder(space: spaces.Space[Any]) -> ActionDecoder:
    """The decoder for an action space. Raises InputError if there is none."""
    if isinstance(space, spaces.Discrete):
        return DiscreteDecoder(space)
    if isinstance(space, spaces.MultiDiscrete):
        return MultiDiscreteDecoder(space)
    if isinstance(space, spaces.MultiBinary):
        return MultiBinaryDecoder(space)
    if isinstance(space, spaces.Box) and space.is_bounded() and space.low.dtype.kind == "f":
        return BoxDecoder(space)
    raise InputError(
        f"its actions are {space}; use Discrete, MultiDiscrete, MultiBinary or a bounded Box of "
        "floats"
    )
