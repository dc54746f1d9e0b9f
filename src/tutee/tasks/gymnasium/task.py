"""A Gymnasium environment as a task. Fitness is the mean return, and reversal mirrors actions.

Many episodes run in step, so that one pass through the networks serves them all.
"""

import copy
import json
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.lanes import Floats, Integers
from tutee.errors import InputError
from tutee.model.activation import Stimuli, respond
from tutee.model.network import Networks, pick
from tutee.tasks.agents import by_agent
from tutee.tasks.gymnasium.episodes import EpisodeRunner, Policy
from tutee.tasks.gymnasium.registration import EnvFactory, find
from tutee.tasks.gymnasium.spaces import ObservationEncoder, action_decoder
from tutee.tasks.protocol import Assessment, Task, World
from tutee.tasks.settings import DEFAULT_STEPS, Dimensions, GymnasiumSettings, TaskSettings
from tutee.tasks.user_code import Attachments, calling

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
