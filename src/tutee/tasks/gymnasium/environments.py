"""Making environments with their parameters, and keeping them for reuse."""

import contextlib
import functools
import importlib
import inspect
import json
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.registration import EnvSpec, load_env_creator

from tutee.errors import InputError
from tutee.tasks.attachments import Attachments, load_code
from tutee.tasks.foreign import unknown_parameter
from tutee.tasks.gymnasium.settings import DEFAULT_STEPS

Env: TypeAlias = gymnasium.Env[Any, Any]
Source: TypeAlias = str | Callable[..., Env]
"""A registered id, or a class."""

DERIVED: dict[type, dict[str, Callable[[Any], float]]] = {
    CartPoleEnv: {
        "total_mass": lambda env: env.masspole + env.masscart,
        "polemass_length": lambda env: env.masspole * env.length,
    }
}
"""Attributes that a constructor works out from others, and that must follow when those change."""


def source_of(reference: str, attachments: Attachments) -> Source:
    """What ``task.id`` refers to."""
    module, colon, name = reference.rpartition(":")
    if colon and (reference in attachments or module.endswith(".py") or name.isidentifier()):
        maker: Source = load_code(reference, attachments)
        return maker
    if colon:
        importlib.import_module(module)
    return name


class Stock:
    """Environments that are all alike."""

    def __init__(self, source: Source, steps: int, parameters: dict[str, Any]) -> None:
        self._spec = gymnasium.spec(source) if isinstance(source, str) else EnvSpec("Own", source)
        self.steps = steps or self._spec.max_episode_steps or DEFAULT_STEPS
        entry: Any = self._spec.entry_point
        maker = load_env_creator(entry) if isinstance(entry, str) else entry
        signature = inspect.signature(maker).parameters.values()
        self._keywords = {each.name for each in signature if each.kind is not each.VAR_KEYWORD}
        self.arguments = {key: parameters[key] for key in parameters if key in self._keywords}
        self.attributes = {key: parameters[key] for key in parameters if key not in self._keywords}
        self.sample = self._make()
        self._idle: list[Env] = []

    def _make(self) -> Env:
        env = gymnasium.make(self._spec, self.steps, disable_env_checker=True, **self.arguments)
        core = env.unwrapped
        derived = next((DERIVED[kind] for kind in type(core).__mro__ if kind in DERIVED), {})
        for name, value in self.attributes.items():
            if name in derived:
                raise InputError(f"task.parameters.{name} follows from others; set those")
            self._check(core, name, value)
            setattr(core, name, value)
        for name, formula in derived.items() if self.attributes else ():
            setattr(core, name, formula(core))
        return env

    def _check(self, core: Env, name: str, value: Any) -> None:
        settable = {
            key: kind
            for key in dir(core)
            if not key.startswith("_") and (kind := _kind(inspect.getattr_static(core, key)))
        }
        if name not in settable:
            raise unknown_parameter(name, {*settable, *self._keywords})
        if _kind(value) != settable[name]:
            raise InputError(f"task.parameters.{name} must be {settable[name]}, not {value!r}")

    @contextlib.contextmanager
    def lend(self, count: int) -> Iterator[list[Env]]:
        """Environments that no other thread has meanwhile."""
        envs = [self._take() for _ in range(count)]
        yield envs
        self._idle += envs

    def _take(self) -> Env:
        try:
            return self._idle.pop()
        except IndexError:
            return self._make()


def _kind(value: Any) -> str | None:
    kinds = (bool, "true or false"), (int | float, "a number"), (str, "text")
    return next((name for kind, name in kinds if isinstance(value, kind)), None)


@functools.lru_cache(maxsize=4)
def stock(source: Source, steps: int, parameters: str) -> Stock:
    """Runs in one process share environments. The parameters come as JSON, to key the cache."""
    return Stock(source, steps, json.loads(parameters))
