"""A table as patterns: encoded, scaled on the training rows, and scored on the held-out ones."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.lanes import Floats, Integers
from tutee.compiled.streams import shuffled
from tutee.errors import InputError
from tutee.model.activation import MAX_STIMULUS, Stimuli, respond
from tutee.model.network import Networks
from tutee.model.settings import MAX_INPUTS
from tutee.tasks.patterns import Patterns
from tutee.tasks.protocol import Assessment, Task, World
from tutee.tasks.table.columns import Column, Data, read_data
from tutee.tasks.table.settings import Table

MAX_STIMULI = 50_000_000
"""The limit on rows x inputs."""


class Unit(NamedTuple):
    """An input or output: (number - centre) / scale, or 1 for a category and 0 for the others."""

    column: Column
    category: int | None = None
    centre: float = 0.0
    scale: float = 1.0

    def values(self) -> Floats:
        """[row]"""
        if self.category is not None:
            return np.asarray(self.column.values == self.category, np.float32)
        scaled = (self.column.values - self.centre) / self.scale
        return scaled.clip(-MAX_STIMULUS, MAX_STIMULUS).astype(np.float32)

    def plain(self) -> dict[str, Any]:
        """As data for an exported champion."""
        if self.category is not None:
            return {"column": self.column.name, "category": self.column.categories[self.category]}
        return {"column": self.column.name, "centre": self.centre, "scale": self.scale}


def _indicators(column: Column) -> list[Unit]:
    """A unit for each category, except that one serves for two."""
    count = len(column.categories)
    return [Unit(column, category) for category in range(count == 2, count)]


def _standardised(column: Column, training: Integers) -> list[Unit]:
    seen = column.values[training]
    spread = float(seen.std()) if np.ptp(seen) else 0.0
    return [Unit(column, None, float(seen.mean()), spread or 1.0)]


def _within_one(column: Column, training: Integers) -> list[Unit]:
    seen = column.values[training]
    return [Unit(column, None, float(seen.min()), float(np.ptp(seen)) or 1.0)]


class Part:
    """The training rows or the held-out ones."""

    def __init__(self, rows: Integers, stimuli: Floats, answers: Floats) -> None:
        self.rows, self.patterns = rows, Patterns(stimuli[rows], answers[rows])

    def within(self, world: World) -> World:
        """The world as far as these rows go."""
        return world._replace(reversed=world.reversed[self.rows])


class Prediction(Task):
    """Every row is a case that can be reversed, held out or not."""

    def __init__(self, settings: Table, data: Data, key: int) -> None:
        self._path, self._data, self.cases = settings.path, data, len(data.target.values)
        held_out, training = _split(self.cases, settings.held_out, key)
        self._outputs = _indicators(data.target) or _within_one(data.target, training)
        self._inputs = [
            unit
            for column in data.features
            for unit in _indicators(column) or _standardised(column, training)
        ]
        if len(self._inputs) > min(MAX_INPUTS, MAX_STIMULI // self.cases):
            raise InputError(
                f"the columns come to {len(self._inputs):,} inputs, and the limits are "
                f"{MAX_INPUTS:,} inputs and {MAX_STIMULI:,} rows x inputs; add some to task.ignore"
            )
        stimuli, answers = (
            np.column_stack([unit.values() for unit in units])
            for units in (self._inputs, self._outputs)
        )
        self.training = Part(training, stimuli, answers)
        self.held_out = Part(held_out, stimuli, answers)
        self.dimensions = self.training.patterns.dimensions._replace(
            stimuli=max(len(training), len(held_out))
        )

    def examples(self, world: World) -> tuple[Stimuli, Floats]:
        return self.training.patterns.examples(self.training.within(world))

    def experience(self, networks: Networks, world: World, key: int) -> Stimuli:
        return self.examples(world)[0]

    def chance(self, world: World) -> float:
        return self.training.patterns.chance(self.training.within(world))

    def assess(self, networks: Networks, world: World, key: int) -> Assessment:
        fitness, _ = self.training.patterns.assess(networks, self.training.within(world), key)
        if not len(self.held_out.rows):
            return Assessment(fitness)
        return Assessment(fitness, lambda: self._test(networks, world, int(fitness.argmax())))

    def _test(self, networks: Networks, world: World, champion: int) -> dict[str, float]:
        """The champion is the best on the training rows: held-out rows choose nothing."""
        patterns, part = self.held_out.patterns, self.held_out.within(world)
        scores = {"fitness": patterns.assess(networks, part, 0).fitness}
        stimuli, answers = patterns.examples(part)
        if self._data.target.categories:
            truth = self._data.target.values[self.held_out.rows]
            scores["accuracy"] = _accuracy(networks, stimuli, truth, part.reversed)
        constant = self.examples(world)[1].mean(axis=0, dtype=np.float64)
        columns = {"held_out_chance": 1 - float(((answers - constant) ** 2).mean())}
        for name, values in scores.items():
            columns[f"held_out_{name}_mean"] = float(values.mean())
            columns[f"held_out_{name}_best"] = float(values[champion])
        return columns

    def describe(self) -> list[str]:
        features, target, notes = self._data
        return [
            f"{self._path}: {notes[0]}",
            *notes[1:],
            *(f"  {column.name!r}: {column.describe()}" for column in features),
            f"  {target.name!r} (target): {target.describe()}",
            f"{len(self.training.rows):,} rows train and {len(self.held_out.rows):,} are held out; "
            f"networks have {len(self._inputs)} input(s) and {len(self._outputs)} output(s).",
        ]

    def encoding(self) -> dict[str, Any]:
        return {
            "inputs": [unit.plain() for unit in self._inputs],
            "outputs": [unit.plain() for unit in self._outputs],
        }


def _split(rows: int, share: float, key: int) -> tuple[Integers, Integers]:
    """The held-out rows and the training rows."""
    count, order = max(round(share * rows), share > 0), shuffled(key, rows)
    if rows - count < 2:
        raise InputError(f"{rows} rows are too few to hold some out; set task.held_out = 0")
    return np.sort(order[:count]), np.sort(order[count:])


def _accuracy(
    networks: Networks, stimuli: Stimuli, truth: NDArray[np.float64], reversed_: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """[agent]: the share of rows whose class has the strongest output, or reversed the weakest."""
    strengths = respond(networks, stimuli, linear=True)[:, :, : networks.agents]
    strengths[reversed_] *= -1
    said = strengths[:, 0] > 0 if networks.anatomy.outputs == 1 else strengths.argmax(axis=1)
    return np.asarray((said == truth[:, None]).mean(axis=0))


@functools.lru_cache(maxsize=2)
def _data(settings: str, content: bytes) -> Data:
    return read_data(content, Table.model_validate_json(settings))


@functools.lru_cache(maxsize=2)
def prediction(settings: str, content: bytes, key: int) -> Prediction:
    """The task of one replicate. The settings come as JSON, which can key a cache."""
    table = Table.model_validate_json(settings)
    try:
        return Prediction(table, _data(settings, content), key)
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from None
