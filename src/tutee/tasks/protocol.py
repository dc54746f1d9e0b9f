"""What the simulation asks of a task. A task supplies stimuli and scores, and never teaches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.lanes import Floats
from tutee.model.activation import Stimuli
from tutee.model.network import Networks
from tutee.model.selection import Fitness
from tutee.tasks.settings import Dimensions, TaskSettings


class World(NamedTuple):
    """The state of the environment in one generation. It stays the same object until it changes."""

    reversed: NDArray[np.bool_]
    """[case]: whether the object of this pattern, opening or episode is reversed."""
    task: TaskSettings
    """The task's settings, with what the schedule has changed so far."""


class Assessment(NamedTuple):
    """How a population did."""

    fitness: Fitness
    """[agent]: finite, and higher is better."""
    details: Callable[[], dict[str, float]] = dict
    """Gives further columns for the generation's row. Only called when they are recorded."""


class Task(ABC):
    """Results depend on a method's arguments alone. All agents meet the same luck under one key."""

    dimensions: Dimensions
    cases: int
    """How many patterns, openings or episodes can be reversed one by one."""

    @abstractmethod
    def assess(self, networks: Networks, world: World, key: int) -> Assessment:
        """Score every agent."""

    @abstractmethod
    def experience(self, networks: Networks, world: World, key: int) -> Stimuli:
        """What each agent meets while it is scored."""

    @abstractmethod
    def chance(self, world: World) -> float:
        """The fitness of an agent that knows nothing."""

    def check_world(self, world: World) -> None:  # noqa: B027
        """Refuse parameters that cannot be used, before the run gets to them."""

    def encoding(self) -> dict[str, Any]:
        """What inputs and outputs stand for, as plain data, where that depends on the run."""
        return {}

    def for_saved(self, encoding: Mapping[str, Any]) -> "Task":
        """This task as agents that were saved with `encoding` must meet it."""
        return self

    def close(self) -> None:  # noqa: B027
        """Release what the task holds open."""

    def describe(self) -> list[str]:
        """Lines that tell the user, before a study runs, how their data or code was understood."""
        return []

    def examples(self, world: World) -> tuple[Stimuli, Floats]:
        """Shared stimuli and their right answers, [step, output], if the settings promise them."""
        raise NotImplementedError

    def games(self, network: Networks, world: World, key: int) -> list[dict[str, Any]]:
        """One agent's games as plain data, if the task is a game."""
        return []
