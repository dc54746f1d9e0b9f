"""Users' own measures. They see copies, and their columns have a prefix that no other has."""

import functools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutee.errors import InputError
from tutee.simulation.measures import Columns, Subject
from tutee.tasks.agents import Agents
from tutee.tasks.attachments import Attachments
from tutee.tasks.foreign import calling, load_function, numbers

PREFIX = "own_"


class Generation:
    """What a measure is given."""

    def __init__(self, subject: Subject) -> None:
        self._subject, life = subject, subject.life
        self.number = life.moment.generation
        self.fitness = life.assessment.fitness.copy()
        self.genes = life.genomes.values.copy()
        self.reversed = subject.world.reversed.copy()
        self.agents, self.innate = Agents.of(life.networks), Agents.of(life.innate)
        self.rng = np.random.default_rng(subject.key)

    @functools.cached_property
    def stimuli(self) -> NDArray[np.float64]:
        """[stimulus, input]: a sample of what the agents meet."""
        return np.array(self._subject.situations.values[0], np.float64)


class OwnMeasures:
    """Functions ``measure(generation)`` that return a number, or a dict of numbers by name."""

    def __init__(self, references: list[str], attachments: Attachments) -> None:
        self._functions = {each: load_function(each, attachments) for each in references}
        self._names: dict[str, set[str]] = {}

    def __call__(self, subject: Subject) -> Columns:
        columns: Columns = {}
        for reference, function in self._functions.items():
            with calling(reference):
                found = _columns(function(Generation(subject)), reference)
                if twice := found.keys() & columns.keys():
                    raise InputError(f"another measure gives {min(twice)} too; rename one")
                if self._names.setdefault(reference, set(found)) != found.keys():
                    raise InputError("it must give the same names each time; use NaN for no value")
            columns |= found
        return columns


def _columns(result: Any, reference: str) -> Columns:
    if not isinstance(result, Mapping):
        result = {re.sub(r"\W", "_", reference.rpartition(":")[2]): result}
    columns = {}
    for name, value in result.items():
        if not (isinstance(name, str) and re.fullmatch(r"\w{1,80}", name)):
            raise InputError(f"{name!r} cannot name a column; use letters, digits and _")
        unmeasured = isinstance(value, float | np.floating) and np.isnan(value)
        columns[PREFIX + name] = float(value if unmeasured else numbers(value, name, {}))
    return columns
