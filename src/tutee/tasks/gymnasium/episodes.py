"""Plays episodes: many in step under a policy, or one at a time with random actions."""

import contextlib
import copy
import hashlib
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from gymnasium.envs.classic_control.cartpole import CartPoleEnv, CartPoleVectorEnv
from numpy.typing import NDArray

from tutee.compiled.lanes import Integers
from tutee.tasks.gymnasium.registration import Env, EnvFactory
from tutee.tasks.user_code import numbers

Policy = Callable[[Integers, Any], Sequence[Any]]
"""Gives the actions for the running episodes, from their indices and their observations."""

MIN_RANDOM_EPISODES, MAX_RANDOM_EPISODES = 100, 20_000
MAX_RANDOM_STEPS = 150_000
RELATIVE_ERROR = 0.02
"""Random episodes are played until the standard error is below this share of the mean return."""

_FULLY_RESET = "gymnasium.envs.classic_control.", "gymnasium.envs.toy_text."
"""The packages whose environments are known to keep nothing from one episode to the next."""


class EpisodeRunner:
    """Plays episodes in the environments of one factory. It belongs to one run.

    Each episode has a new environment, so that none depends on those before it, unless `reuse` is
    set or the environment is known to reset fully. Those that are reused stay open until `close`.
    """

    def __init__(self, factory: EnvFactory, reuse: bool) -> None:
        self.factory = factory
        spec, wrappers = factory.registration
        unwrapped = not (wrappers or spec.additional_wrappers)
        module = getattr(factory.constructor, "__module__", "")
        self.reuse = reuse or (unwrapped and module.startswith(_FULLY_RESET))
        self._vectorised = (
            unwrapped
            and factory.constructor is CartPoleEnv
            and not factory.arguments.get("render_mode")
        )
        self._idle: list[Env] = []

    def close(self) -> None:
        """Close every environment that was kept, even if closing one of them fails."""
        with contextlib.ExitStack() as stack:
            while self._idle:
                stack.callback(self._idle.pop().close)

    @contextlib.contextmanager
    def environments(self, count: int) -> Iterator[list[Env]]:
        """Environments for `count` episodes. Afterwards they are closed, or kept for reuse."""
        with contextlib.ExitStack() as stack:
            envs = []
            for _ in range(count):
                envs.append(self._idle.pop() if self._idle else self.factory.make())
                stack.callback(envs[-1].close)
            yield envs
            if self.reuse:
                self._idle += envs
                stack.pop_all()

    def play(self, seeds: list[int], policy: Policy) -> NDArray[np.float64]:
        """The return of one episode from each seed."""
        play = self._play_cartpoles if self._vectorised else self._play_separately
        return numbers(play(seeds, policy), "its rewards", {"episodes": None})

    def _play_separately(self, seeds: list[int], policy: Policy) -> list[float]:
        returns, running = [0.0] * len(seeds), list(range(len(seeds)))
        with self.environments(len(seeds)) as envs:
            observations = [env.reset(seed=seed)[0] for env, seed in zip(envs, seeds, strict=True)]
            while running:
                actions = zip(running, policy(np.array(running), observations), strict=True)
                running, observations = [], []
                for episode, action in actions:
                    observation, reward, terminated, truncated, _ = envs[episode].step(action)
                    returns[episode] += float(reward)
                    if not (terminated or truncated):
                        running.append(episode)
                        observations.append(observation)
        return returns

    def _play_cartpoles(self, seeds: list[int], policy: Policy) -> NDArray[np.float64]:
        """The same returns as `_play_separately`, from Gymnasium's vector form of CartPole.

        A vector environment takes one seed for all of its episodes. So each episode's first state
        is taken from a single environment, and written into the vector's public ``state``.
        """
        with self.environments(1) as (env,):
            single: Any = env.unwrapped
            first_state = {}
            for seed in set(seeds):
                single.reset(seed=seed)
                first_state[seed] = single.state
        states = np.array([first_state[seed] for seed in seeds])
        returns, actions = np.zeros(len(seeds)), np.zeros(len(seeds), np.int64)
        running, observations = np.arange(len(seeds)), states.astype(np.float32)
        vector: Any = CartPoleVectorEnv(len(seeds), self.factory.steps, **self.factory.arguments)
        with contextlib.closing(vector):
            self.factory.set_attributes(vector)
            vector.reset(seed=0)
            vector.state = states.T.copy()
            while len(running):
                actions[running] = policy(running, observations[running])
                observations, rewards, terminated, truncated, _ = vector.step(actions)
                returns[running] += rewards[running]
                running = running[~(terminated | truncated)[running]]
        return returns


class _RandomEpisode(NamedTuple):
    reward: float
    steps: int


class _Estimate(NamedTuple):
    mean: float
    examples: dict[int, _RandomEpisode]
    """Some of the episodes by number: the first few, the best and the worst."""


_MAX_ESTIMATES = 256
_estimates: dict[object, _Estimate] = {}
_estimates_lock = threading.Lock()


def random_return(runner: EpisodeRunner) -> float:
    """The mean return of actions from ``action_space.sample()``, over a fixed series of seeds.

    The estimate takes seconds, so the process keeps it. A kept one is used only for the same class
    and registration, and only if its example episodes come out as they did. That notices changes
    which the registration does not show, as in a data file or an imported module.
    """
    factory = runner.factory
    action_space = copy.deepcopy(factory.action_space)  # seeding it must not affect other runs

    def episode(number: int) -> _RandomEpisode:
        # With one seed for both, the actions would repeat the environment's own random numbers.
        action_space.seed(2 * number + 1)
        total, steps, ended = 0.0, 0, False
        with runner.environments(1) as (env,):
            env.reset(seed=2 * number)
            while not ended:
                _, reward, terminated, truncated, _ = env.step(action_space.sample())
                total, steps, ended = total + float(reward), steps + 1, terminated or truncated
        return _RandomEpisode(total, steps)

    key = factory.env_class, factory.steps, runner.reuse, repr(factory.parameters), _digest(factory)
    kept = _estimates.get(key)
    if kept and all(episode(number) == example for number, example in kept.examples.items()):
        return kept.mean
    estimate = _estimate(episode)
    with _estimates_lock:
        _estimates[key] = estimate
        if len(_estimates) > _MAX_ESTIMATES:
            del _estimates[next(iter(_estimates))]
    return estimate.mean


def _digest(factory: EnvFactory) -> bytes:
    """A hash of the registration, with any code of the user's script and the globals it reads."""
    try:
        return hashlib.sha256(cloudpickle.dumps(factory.registration)).digest()
    except Exception:  # an environment that stays in this process need not be picklable
        return repr(factory.registration).encode()


def _estimate(episode: Callable[[int], _RandomEpisode]) -> _Estimate:
    played: list[_RandomEpisode] = []
    while True:
        played += map(episode, range(len(played), len(played) + MIN_RANDOM_EPISODES))
        rewards, steps = zip(*played, strict=True)
        returns = numbers(rewards, "its rewards", {"episodes": None})
        mean = math.fsum(rewards) / len(played)
        # The comparison is strict, so play goes on while a sparse reward has not yet been seen.
        precise = returns.std(ddof=1) / math.sqrt(len(played)) < RELATIVE_ERROR * abs(mean)
        if precise or len(played) >= MAX_RANDOM_EPISODES or sum(steps) >= MAX_RANDOM_STEPS:
            examples = 0, 1, 2, int(returns.argmin()), int(returns.argmax())
            return _Estimate(mean, {number: played[number] for number in examples})
