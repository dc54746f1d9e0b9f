"""Finds the environment that ``task.id`` names, and builds it with ``task.parameters``."""

import contextlib
import dataclasses
import dis
import importlib
import inspect
import itertools
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.registration import EnvSpec, load_env_creator

from tutee.errors import InputError
from tutee.tasks.user_code import Attachments, load_code, unknown_parameter

Env: TypeAlias = gymnasium.Env[Any, Any]

_DERIVED_IN_CARTPOLE: dict[str, Callable[[Any], float]] = {
    "total_mass": lambda env: env.masspole + env.masscart,
    "polemass_length": lambda env: env.masspole * env.length,
}
"""Attributes that CartPole's constructor computes from others, and that must follow them."""

_LOOKUP = re.compile(
    r"LOAD_(?:ATTR|METHOD) (?:get|pop)\nLOAD_CONST (\w+)\n"
    r"(?:LOAD_(?:CONST|SMALL_INT|FAST\w*|GLOBAL) .*\n)?(?:PRE)?CALL "
    r"|LOAD_CONST (\w+)\n(?:BINARY_SUBSCR|BINARY_OP 26\n)"
)
"""The instructions that follow ``kwargs`` in ``kwargs.get("name", 1)`` and ``kwargs["name"]``."""


class Registration(NamedTuple):
    """How to build an environment, in a form that cloudpickle can take to another process."""

    spec: EnvSpec
    wrappers: tuple[tuple[Callable[..., Any], Mapping[str, Any]], ...] = ()
    """Classes and their arguments, to apply after the wrappers that the spec names."""


def registration_key(env_id: str) -> str:
    """The name of a `Registration` among a job's attachments."""
    return f"the registration of {env_id}"


def find(env_id: str, attachments: Attachments) -> Registration:
    """Look ``task.id`` up in the attachments, in the user's code or in Gymnasium's registry."""
    if sent := attachments.get(registration_key(env_id)):
        return Registration(*sent)
    module, colon, name = env_id.rpartition(":")
    if colon and (env_id in attachments or module.endswith(".py") or name.isidentifier()):
        return Registration(EnvSpec("Own", load_code(env_id, attachments)))
    if colon:
        importlib.import_module(module)

    # A worker has another __main__, so names in this one are replaced with what they refer to.
    spec = gymnasium.spec(name)
    named = tuple(itertools.takewhile(lambda each: not _in_main(each), spec.additional_wrappers))
    wrappers = tuple(
        (_entry_point(each), each.kwargs or {}) for each in spec.additional_wrappers[len(named) :]
    )
    entry_point = _entry_point(spec) if _in_main(spec) else spec.entry_point
    spec = dataclasses.replace(spec, entry_point=entry_point, additional_wrappers=named)
    return Registration(spec, wrappers)


def _in_main(spec: Any) -> bool:
    return isinstance(spec.entry_point, str) and spec.entry_point.startswith("__main__:")


def _entry_point(spec: Any) -> Any:
    entry_point = spec.entry_point
    return load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point


class EnvFactory:
    """Builds one environment with one set of parameters, any number of times.

    A parameter goes to the constructor if that takes it, and otherwise sets an attribute. Raises
    InputError for one that can do neither. The factory itself holds nothing open.
    """

    def __init__(self, registration: Registration, steps: int, parameters: dict[str, Any]) -> None:
        self.registration, self.steps, self.parameters = registration, steps, parameters
        self.constructor = _entry_point(registration.spec)
        keywords, takes_others = _keywords(self.constructor)
        self.attributes = {} if takes_others else _without(parameters, keywords)
        with contextlib.closing(self._construct_first(keywords)) as env:
            for name, value in self.attributes.items():
                _check_attribute(env.unwrapped, name, value, keywords)
            self.set_attributes(env.unwrapped)
            self.env_class = type(env.unwrapped)
            self.observation_space, self.action_space = env.observation_space, env.action_space

    @property
    def arguments(self) -> dict[str, Any]:
        """The constructor's keyword arguments, including those that were registered."""
        return self.registration.spec.kwargs | _without(self.parameters, set(self.attributes))

    def make(self) -> Env:
        """Build an environment, which the caller must close."""
        return self._construct(self.set_attributes)

    def set_attributes(self, env: Any) -> None:
        """Apply the parameters that are attributes to an unwrapped environment."""
        for name, value in self.attributes.items():
            setattr(env, name, value)
        if self.attributes and (isinstance(env, CartPoleEnv) or self.constructor is CartPoleEnv):
            for name, formula in _DERIVED_IN_CARTPOLE.items():
                setattr(env, name, formula(env))

    def _construct(self, prepare: Callable[[Env], None]) -> Env:
        # As keywords of `make`, parameters named like its own would not reach the constructor.
        spec = dataclasses.replace(self.registration.spec, kwargs=self.arguments)
        env = gymnasium.make(spec, self.steps, disable_env_checker=True)
        try:
            for wrapper, arguments in self.registration.wrappers:
                env = wrapper(env=env, **arguments)
            prepare(env.unwrapped)
        except BaseException:
            env.close()
            raise
        return env

    def _construct_first(self, keywords: set[str]) -> Env:
        """Build an environment. What ``**kwargs`` passes on in vain is moved to `attributes`."""
        while True:
            try:
                return self._construct(lambda _: None)
            except TypeError as error:
                rejected = {
                    name: value
                    for name, value in _without(
                        self.parameters, {*keywords, *self.attributes}
                    ).items()
                    if f"unexpected keyword argument {name!r}" in str(error)
                    or "object.__init__() takes" in str(error)
                }
                if not rejected:
                    raise
                self.attributes |= rejected


def _without(parameters: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if name not in names}


def _keywords(constructor: Any) -> tuple[set[str], bool]:
    """The keywords that a constructor is known to read, and whether it may read others.

    Uses of ``**kwargs`` are found in the bytecode, because a worker may not have the source. Any
    use but a lookup of a literal name means that other keywords may be read.
    """
    signature = inspect.signature(constructor).parameters.values()
    names = {each.name for each in signature if each.kind is not each.VAR_KEYWORD}
    kwargs = next((each.name for each in signature if each.kind is each.VAR_KEYWORD), None)
    function = constructor.__init__ if inspect.isclass(constructor) else constructor
    if kwargs is None or not inspect.isfunction(function) or hasattr(function, "__wrapped__"):
        return names, kwargs is not None

    instructions = list(dis.get_instructions(function))
    takes_others = not {"locals", "vars"}.isdisjoint(function.__code__.co_names)
    for place, instruction in enumerate(instructions):
        operand = instruction.argval
        if kwargs in (operand if isinstance(operand, tuple) else (operand,)):
            following = instructions[place + 1 : place + 5]
            lookup = _LOOKUP.match("".join(f"{op.opname} {op.argval}\n" for op in following))
            if lookup:
                names.add(lookup[1] or lookup[2])
            else:
                takes_others = True
    return names, takes_others


def _check_attribute(env: Env, name: str, value: Any, keywords: set[str]) -> None:
    """Raise InputError unless `env` has a public attribute of this name and kind of value."""
    if isinstance(env, CartPoleEnv) and name in _DERIVED_IN_CARTPOLE:
        raise InputError(f"task.parameters.{name} follows from others; set those")
    settable = {
        key: kind
        for key in dir(env)
        if not key.startswith("_") and (kind := _kind(inspect.getattr_static(env, key)))
    }
    if name not in settable:
        raise unknown_parameter(name, {*settable, *keywords})
    if _kind(value) != settable[name]:
        raise InputError(f"task.parameters.{name} must be {settable[name]}, not {value!r}")


def _kind(value: Any) -> str | None:
    kinds = (bool, "true or false"), (int | float, "a number"), (str, "text")
    return next((name for kind, name in kinds if isinstance(value, kind)), None)
