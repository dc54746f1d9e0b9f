"""A Gymnasium environment as a task. Fitness is the mean return, and reversal mirrors actions.

Observations are scaled into a network's inputs, and its outputs are decoded into actions.
Many episodes run in step, so that one pass through the networks serves them all.
"""

import copy
import itertools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, cast

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tutee.compiled.lanes import Floats, Integers
from tutee.errors import InputError
from tutee.model.activation import MAX_STIMULUS, Stimuli, respond
from tutee.model.network import Networks, pick
from tutee.tasks.agents import by_agent
from tutee.tasks.gymnasium.episodes import EpisodeRunner, Policy
from tutee.tasks.gymnasium.registration import EnvFactory, find
from tutee.tasks.protocol import Assessment, Task, World
from tutee.tasks.settings import DEFAULT_STEPS, Dimensions, GymnasiumSettings, TaskSettings
from tutee.tasks.user_code import Attachments, calling, numbers

AT_ONCE = 256
"""The most episodes that run in step."""

InputLog = list[tuple[Integers, Floats]]
"""For each step, the agents that were playing, [row], and their inputs, [row, input]."""


class GymnasiumTask(Task):
    """Each of an agent's episodes is a case that can be reversed."""

    def __init__(self, settings: GymnasiumSettings, attachments: Attachments) -> None:
        self._settings, self.cases = settings, settings.episodes
        self._runners: dict[str, EpisodeRunner] = {}
        with calling(settings.id):
            self._registration = find(settings.id, attachments)
            limit = self._registration.spec.max_episode_steps
            self._steps = settings.steps or limit or DEFAULT_STEPS
            factory = self._runner(settings).factory
            self._encoder = ObservationEncoder.of(factory.observation_space)
            self._decoder = action_decoder(factory.action_space)
        stimuli = self.cases * self._steps
        self.dimensions = Dimensions(self._encoder.size, self._decoder.size, stimuli)

    def _runner(self, settings: TaskSettings) -> EpisodeRunner:
        """Returns the runner for these parameters, and closes the environments of the others."""
        parameters = cast(GymnasiumSettings, settings).parameters
        key = json.dumps(parameters, sort_keys=True)
        if key not in self._runners:
            factory = EnvFactory(self._registration, self._steps, parameters)
            self._runners[key] = EpisodeRunner(factory, self._settings.reuse)
        for other in self._runners.keys() - {key}:
            self._runners[other].close()
        return self._runners[key]

    def close(self) -> None:
        with calling(self._settings.id):
            for runner in self._runners.values():
                runner.close()

    def check_world(self, world: World) -> None:
        with calling(self._settings.id):
            factory = self._runner(world.task).factory
            same_size = ObservationEncoder.of(factory.observation_space).size == self._encoder.size
            if not (same_size and factory.action_space == self._decoder.space):
                raise InputError("its observations and actions cannot change during a run")

    def assess(self, networks: Networks, world: World, key: int) -> Assessment:
        return Assessment(self._returns(networks, world, key, None).mean(axis=1))

    def experience(self, networks: Networks, world: World, key: int) -> Stimuli:
        log: InputLog = []
        self._returns(networks, world, key, log)
        return by_agent(log, networks.agents)

    def _returns(
        self, networks: Networks, world: World, key: int, log: InputLog | None
    ) -> NDArray[np.float64]:
        """Plays every agent's episodes from the same seeds. Returns [agent, episode]."""
        seeds = np.random.default_rng(key).integers(2**31, size=self.cases)
        count, returns = networks.agents * self.cases, []
        with calling(self._settings.id):
            runner = self._runner(world.task)
            for first in range(0, count, AT_ONCE):
                batch = np.arange(first, min(first + AT_ONCE, count))
                agents, episodes = np.divmod(batch, self.cases)
                policy = self._policy(networks, agents, world.reversed[episodes], log)
                returns.append(runner.play(seeds[episodes].tolist(), policy))
        return np.concatenate(returns).reshape(networks.agents, self.cases)

    def _policy(
        self,
        networks: Networks,
        agents: Integers,
        mirrored: NDArray[np.bool_],
        log: InputLog | None,
    ) -> Policy:
        """Returns the policy by which `agents` play. `agents` and `mirrored` are [episode]."""
        players = pick(networks, np.ascontiguousarray(agents))
        values = np.zeros((len(agents), 1, self._encoder.size), np.float32)
        stimuli = Stimuli(values, np.ones(len(agents), np.int64))

        def policy(running: Integers, observations: Sequence[Any]) -> Sequence[Any]:
            values[running, 0] = self._encoder.inputs(observations)
            if log is not None:
                log.append((agents[running], values[running, 0]))
            outputs = respond(players, stimuli, linear=self._decoder.linear)[0].T[running]
            return self._decoder.actions(outputs, mirrored[running])

        return policy

    def chance(self, world: World) -> float:
        """Returns the mean return of uniformly random actions, which mirroring does not change."""
        with calling(self._settings.id):
            return self._runner(world.task).chance

    def describe(self) -> list[str]:
        inputs, outputs, _ = self.dimensions
        return [
            f"{self._settings.id}: {inputs} input(s), and {outputs} output(s) for the actions "
            f"{self._decoder.space}.",
            f"Fitness is the mean return of {self.cases} episode(s) of up to "
            f"{self._steps:,} steps. A reversal mirrors the controls.",
        ]

    def encoding(self) -> dict[str, Any]:
        scales = zip(self._encoder.centre.tolist(), self._encoder.scale.tolist(), strict=True)
        return {"inputs": [{"centre": centre, "scale": scale} for centre, scale in scales]}

    def for_saved(self, encoding: Mapping[str, Any]) -> Task:
        """Returns this task with the saved scaling, if that is of an environment of this size."""
        inputs = encoding.get("inputs", [])
        if [set(each) for each in inputs] != [{"centre", "scale"}] * self._encoder.size:
            return self
        centre, scale = np.array([[each["centre"], each["scale"]] for each in inputs], float).T
        task = copy.copy(self)
        task._encoder = self._encoder._replace(centre=centre, scale=scale)
        return task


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
