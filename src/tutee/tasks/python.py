"""A user's class behind the task protocol. Nothing that it returns is trusted."""

import inspect
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from tutee.compiled.lanes import Floats
from tutee.errors import InputError
from tutee.model.activation import MAX_STIMULUS, Stimuli, shared
from tutee.model.network import Networks
from tutee.model.selection import Fitness
from tutee.model.settings import MAX_INPUTS, MAX_OUTPUTS
from tutee.tasks.agents import Agents, recalled
from tutee.tasks.patterns import score
from tutee.tasks.protocol import Assessment, Task, World
from tutee.tasks.settings import Dimensions, PythonSettings, TaskSettings
from tutee.tasks.user_code import calling, numbers, unknown_parameter

MAX_CASES = 1_000_000
GUESSERS = 32
"""How many agents that know nothing are scored for the chance level."""


class Instance:
    """The class, made with one set of parameters."""

    def __init__(self, maker: Any, parameters: Mapping[str, Any]) -> None:
        _check_call(maker, parameters)
        self.own = maker(**parameters)
        self.inputs = self._count("inputs", MAX_INPUTS)
        self.outputs = self._count("outputs", MAX_OUTPUTS)
        if not (self.has("score") or self.has("examples")):
            raise InputError("it needs a method score(self, agents, rng) or examples(self)")
        if self.has("reverse") != hasattr(self.own, "cases"):
            raise InputError("cases and reverse(self, cases) go together; give both or neither")
        self.cases = self._count("cases", MAX_CASES) if self.has("reverse") else 1
        if not (self.has("reverse") or self.has("score")):
            self.cases = len(self._examples()[1])
        self._mirrored = np.zeros(1, bool)

    def has(self, method: str) -> bool:
        """Whether the class has one of the optional methods."""
        return callable(getattr(self.own, method, None))

    def _count(self, name: str, most: int) -> int:
        value = getattr(self.own, name, None)
        if (
            isinstance(value, bool)
            or not isinstance(value, int | np.integer)
            or not 0 < value <= most
        ):
            raise InputError(f"its {name} must be a whole number from 1 to {most:,}, not {value!r}")
        return int(value)

    def enter(self, world: World) -> None:
        """Hand the reversal to the class, or else mirror outputs and answers for it."""
        if self.has("reverse"):
            self.own.reverse(world.reversed.copy())
        else:
            self._mirrored = world.reversed

    def score(self, agents: Agents, key: int) -> Fitness:
        """[agent]"""
        agents.mirrored = bool(self._mirrored[0])
        fitness = self.own.score(agents, np.random.default_rng(key))
        return numbers(fitness, "what score returns", {"agents": len(agents)})

    def examples(self) -> tuple[Stimuli, Floats]:
        """With the answers that are right in this world."""
        stimuli, answers = self._examples()
        if len(self._mirrored) not in (1, len(answers)):
            raise InputError("examples must return the same rows every time")
        return stimuli, np.where(self._mirrored[:, None], 1 - answers, answers)

    def _examples(self) -> tuple[Stimuli, Floats]:
        if not self.has("examples"):
            raise InputError(
                "learning.cycles and measures.probes = 'patterns' need a method examples(self)"
            )
        pair = self.own.examples()
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError("examples must return a pair: the stimuli and their right answers")
        shape = {"examples": None, "inputs": self.inputs}
        stimuli = numbers(pair[0], "the examples' stimuli", shape, MAX_STIMULUS)
        shape = {"examples": len(stimuli), "outputs": self.outputs}
        answers = numbers(pair[1], "the examples' answers", shape)
        if answers.min() < 0 or answers.max() > 1:
            raise InputError("the examples' answers must lie from 0 to 1, as outputs do")
        return shared(stimuli), answers.astype(np.float32)

    def guessers(self, spread: float) -> Agents:
        """Agents whose outputs are uniform within `spread` of a half."""
        rng = np.random.default_rng(0)

        def guess(stimuli: Stimuli) -> Floats:
            shape = stimuli.values.shape[1], self.outputs, GUESSERS
            return rng.uniform(0.5 - spread, 0.5 + spread, shape).astype(np.float32)

        return Agents(GUESSERS, self.inputs, guess)

    def recall(self, agents: Agents, key: int) -> Stimuli:
        """What agents meet while they are scored."""
        if not self.has("score"):
            return self.examples()[0]
        agents.sights = []
        self.score(agents, key)
        return recalled(agents.sights, len(agents))

    def chance(self) -> float:
        """Under squared error a steady half beats guessing, and in control it often loses."""
        if self.has("chance"):
            return float(numbers(self.own.chance(), "what chance returns", {}))
        if not self.has("score"):
            return 1 - float(self.examples()[1].var(axis=0, dtype=np.float64).mean())
        return max(
            float(np.mean([self.score(self.guessers(spread), key) for key in range(8)]))
            for spread in (0, 0.5)
        )


def _check_call(maker: Any, parameters: Mapping[str, Any]) -> None:
    if not inspect.isclass(maker):
        raise InputError(f"task.code must be a class, not a {type(maker).__name__}")
    known = inspect.signature(maker).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in known.values()):
        for name in sorted(parameters.keys() - known.keys()):
            raise unknown_parameter(name, known)


class PythonTask(Task):
    """The class is made anew for each state of the world."""

    def __init__(self, settings: PythonSettings, maker: Any) -> None:
        self._code, self._maker = settings.code, maker
        with calling(self._code):
            self._first = first = self._make(settings)
            self.cases = first.cases
            first.enter(World(np.zeros(self.cases, bool), settings))
            met = first.recall(first.guessers(0.5), 0)
        self.dimensions = Dimensions(first.inputs, first.outputs, met.values.shape[1])
        self._last: tuple[World | None, Instance] = None, first

    def _make(self, settings: TaskSettings) -> Instance:
        # A dump is a deep copy, so the class cannot change the settings.
        return Instance(self._maker, cast(PythonSettings, settings).model_dump()["parameters"])

    def _in(self, world: World) -> Instance:
        if self._last[0] is not world:
            made, first = self._make(world.task), self._first
            if (made.inputs, made.outputs, made.cases) != (first.inputs, first.outputs, self.cases):
                raise InputError("its inputs, outputs and cases cannot change during a run")
            made.enter(world)
            self._last = world, made
        return self._last[1]

    def check_world(self, world: World) -> None:
        with calling(self._code):
            self._in(world)

    def assess(self, networks: Networks, world: World, key: int) -> Assessment:
        if not self._first.has("score"):
            return Assessment(score(networks, *self.examples(world)))
        with calling(self._code):
            return Assessment(self._in(world).score(Agents.of(networks), key))

    def experience(self, networks: Networks, world: World, key: int) -> Stimuli:
        with calling(self._code):
            return self._in(world).recall(Agents.of(networks), key)

    def examples(self, world: World) -> tuple[Stimuli, Floats]:
        with calling(self._code):
            return self._in(world).examples()

    def chance(self, world: World) -> float:
        with calling(self._code):
            return self._in(world).chance()

    def describe(self) -> list[str]:
        has = self._first.has
        scoring = "its own score" if has("score") else "1 - mean squared error on its examples"
        reversal = "mirrors the answers of a share of the examples"
        if has("reverse"):
            reversal = f"hands it a share of its {self.cases:,} case(s) to reverse"
        elif has("score"):
            reversal = "mirrors every output, whatever environment.share is"
        return [
            f"{self._code}: {self.dimensions.inputs} input(s) and {self.dimensions.outputs} "
            f"output(s); fitness is {scoring}.",
            f"A change {reversal}.",
        ]
