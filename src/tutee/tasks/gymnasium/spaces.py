"""Converts observations to a network's inputs, and its outputs to actions."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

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
        """Returns the encoder that scales to ±1 each number of a Box that has both bounds."""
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
    """Yields [low or high, input] in the order of `spaces.flatten`, with NaN outside a Box."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for part in space.values() if isinstance(space, spaces.Dict) else space:
            yield from _bounds(part)
    elif isinstance(space, spaces.Box):
        yield np.array([space.low.ravel(), space.high.ravel()], np.float64)
    else:
        yield np.full((2, spaces.flatdim(space)), np.nan)


class ActionDecoder(NamedTuple):
    """Turns a network's outputs into actions of one space."""

    size: int
    """The number of outputs."""
    linear: bool
    """Whether it takes the outputs before the sigmoid, which rounds strong ones to equal values."""
    values: Callable[[Floats, NDArray[np.bool_]], NDArray[Any]]
    """Takes outputs, [episode, output], and what is mirrored, [episode, 1]."""
    space: Any

    def actions(self, outputs: Floats, mirrored: NDArray[np.bool_]) -> Sequence[Any]:
        """Returns an action for each row of `outputs`. `mirrored` is [episode]."""
        values = self.values(outputs, mirrored[:, None])
        actions = values.reshape(-1, *self.space.shape).astype(self.space.dtype)
        return list(actions.tolist() if isinstance(self.space, spaces.Discrete) else actions)


def action_decoder(space: spaces.Space[Any]) -> ActionDecoder:
    """Returns the decoder for an action space. Raises InputError if there is none."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(int)
        start, edges = np.ravel(space.start), [0, *counts.cumsum().tolist()]

        def strongest(outputs: Floats, mirrored: NDArray[np.bool_]) -> Any:
            groups = (outputs[:, first:end] for first, end in itertools.pairwise(edges))
            chosen = np.stack([group.argmax(axis=1) for group in groups], axis=1)
            return start + np.where(mirrored, counts - 1 - chosen, chosen)

        return ActionDecoder(edges[-1], True, strongest, space)
    if isinstance(space, spaces.MultiBinary):
        size = spaces.flatdim(space)
        return ActionDecoder(size, True, lambda outputs, mirrored: (outputs > 0) ^ mirrored, space)
    if isinstance(space, spaces.Box) and space.is_bounded() and space.low.dtype.kind == "f":
        low, high = space.low.ravel(), space.high.ravel()

        def stretched(outputs: Floats, mirrored: NDArray[np.bool_]) -> Any:
            shares = np.where(mirrored, 1 - outputs, outputs)
            return (low * (1 - shares) + high * shares).clip(low, high)

        return ActionDecoder(low.size, False, stretched, space)
    raise InputError(
        f"its actions are {space}; use Discrete, MultiDiscrete, MultiBinary or a bounded Box of "
        "floats"
    )
