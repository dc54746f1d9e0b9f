"""Episodes as a task. Fitness is the mean return, and a reversed episode has mirrored controls.

Many episodes run in step, so that one pass through the networks serves them all.
"""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.lanes import Floats, Integers
from tutee.errors import InputError
from tutee.model.activation import Stimuli, respond
from tutee.model.network import Networks, pick
from tutee.tasks.agents import by_owner
from tutee.tasks.attachments import Attachments
from tutee.tasks.foreign import calling, numbers
from tutee.tasks.gymnasium.environments import Stock, source_of, stock
from tutee.tasks.gymnasium.settings import Gymnasium
from tutee.tasks.gymnasium.spaces import Senses, controls
from tutee.tasks.protocol import Assessment, Task, World
from tutee.tasks.settings import Dimensions, TaskSettings

AT_ONCE = 256
"""The most episodes that run in step."""
RANDOM_EPISODES = 100
"""Episodes from which the random policy's return is taken."""

Policy = Callable[[Integers, list[Any]], Sequence[Any]]
"""Gives the actions for the episodes that still run, from their places and observations."""
Diary = list[tuple[Integers, Floats]]


def play(envs: Stock, seeds: list[int], policy: Policy) -> NDArray[np.float64]:
    """The return of an episode from each seed."""
    returns, running = [0.0] * len(seeds), list(range(len(seeds)))
    with envs.lend(len(seeds)) as lent:
        seen = [env.reset(seed=seed)[0] for env, seed in zip(lent, seeds, strict=True)]
        while running:
            actions = zip(running, policy(np.array(running), seen), strict=True)
            running, seen = [], []
            for episode, action in actions:
                observation, reward, terminated, truncated, _ = lent[episode].step(action)
                returns[episode] += float(reward)
                if not (terminated or truncated):
                    running.append(episode)
                    seen.append(observation)
    return numbers(returns, "its rewards", {"episodes": None})


@functools.lru_cache(maxsize=4)
def _random_return(envs: Stock) -> float:
    levers, rng = controls(envs.sample.action_space), np.random.default_rng(0)

    def policy(running: Integers, _: list[Any]) -> Sequence[Any]:
        outputs = rng.random((len(running), levers.size), np.float32)
        return levers.actions(outputs, np.zeros(len(running), bool))

    return float(play(envs, list(range(RANDOM_EPISODES)), policy).mean())


class Episodes(Task):
    """Each of an agent's episodes is a case that can be reversed."""

    def __init__(self, settings: Gymnasium, attachments: Attachments) -> None:
        self._settings, self.cases = settings, settings.episodes
        with calling(settings.id):
            self._source = source_of(settings.id, attachments)
            self._first = first = self._stock(settings)
            self._senses = Senses(first.sample.observation_space)
            self._controls = controls(first.sample.action_space)
        self.dimensions = Dimensions(
            self._senses.size, self._controls.size, self.cases * first.steps
        )

    def _stock(self, settings: TaskSettings) -> Stock:
        parameters = json.dumps(cast(Gymnasium, settings).parameters, sort_keys=True)
        return stock(self._source, self._settings.steps, parameters)

    def admit(self, world: World) -> None:
        with calling(self._settings.id):
            now, first = self._stock(world.task).sample, self._first.sample
            same_size = Senses(now.observation_space).size == self._senses.size
            if not (same_size and now.action_space == first.action_space):
                raise InputError("its observations and actions cannot change during a run")

    def assess(self, networks: Networks, world: World, key: int) -> Assessment:
        return Assessment(self._returns(networks, world, key, None).mean(axis=1))

    def experience(self, networks: Networks, world: World, key: int) -> Stimuli:
        diary: Diary = []
        self._returns(networks, world, key, diary)
        return by_owner(diary, networks.agents)

    def _returns(
        self, networks: Networks, world: World, key: int, diary: Diary | None
    ) -> NDArray[np.float64]:
        """[agent, episode]"""
        seeds = np.random.default_rng(key).integers(2**31, size=self.cases)
        count, returns = networks.agents * self.cases, []
        with calling(self._settings.id):
            for first in range(0, count, AT_ONCE):
                agents, episodes = np.divmod(
                    np.arange(first, min(first + AT_ONCE, count)), self.cases
                )
                policy = self._policy(networks, agents, world.reversed[episodes], diary)
                returns.append(play(self._stock(world.task), seeds[episodes].tolist(), policy))
        return np.concatenate(returns).reshape(networks.agents, self.cases)

    def _policy(
        self, networks: Networks, agents: Integers, mirrored: NDArray[np.bool_], diary: Diary | None
    ) -> Policy:
        """`agents` and `mirrored` are [episode]."""
        players = pick(networks, np.ascontiguousarray(agents))
        values = np.zeros((len(agents), 1, self._senses.size), np.float32)
        stimuli = Stimuli(values, np.ones(len(agents), np.int64))

        def policy(running: Integers, observations: list[Any]) -> Sequence[Any]:
            values[running, 0] = self._senses.inputs(observations)
            if diary is not None:
                diary.append((agents[running], values[running, 0]))
            outputs = respond(players, stimuli, linear=self._controls.linear)[0].T[running]
            return self._controls.actions(outputs, mirrored[running])

        return policy

    def chance(self, world: World) -> float:
        """The mean return of actions drawn uniformly, which mirroring leaves as they are."""
        with calling(self._settings.id):
            return _random_return(self._stock(world.task))

    def describe(self) -> list[str]:
        inputs, outputs, _ = self.dimensions
        return [
            f"{self._settings.id}: {inputs} input(s), and {outputs} output(s) for the actions "
            f"{self._first.sample.action_space}.",
            f"Fitness is the mean return of {self.cases} episode(s) of up to "
            f"{self._first.steps:,} steps. A reversal mirrors the controls.",
        ]

    def encoding(self) -> dict[str, Any]:
        scales = zip(self._senses.centre.tolist(), self._senses.scale.tolist(), strict=True)
        return {"inputs": [{"centre": centre, "scale": scale} for centre, scale in scales]}
