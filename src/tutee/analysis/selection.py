"""The part of a study that a figure, a comparison or an export is about.

The measures of the generations table, and what figures call them.
"""

import itertools
import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from tutee.errors import InputError, unknown
from tutee.simulation.dotted_keys import flatten
from tutee.study.spec.definition import Study

Point: TypeAlias = tuple[int, ...]
"""For each swept key, the place of a value in `Selection.values`."""
Window: TypeAlias = tuple[int, int]
"""The first generation, and the one after the last."""


class Selection:
    """Some arms, at the points of the sweep that agree with `where`."""

    def __init__(
        self,
        study: Study,
        arms: str | Sequence[str] | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> None:
        self.study, self.arms = study, _arms(study, arms)
        self.values = _values(study, flatten(where or {}))
        self.free = [key for key, values in self.values.items() if len(values) > 1]
        self.points: list[Point] = list(
            itertools.product(*(range(len(values)) for values in self.values.values()))
        )
        self.conditions = self._conditions()
        """By arm and point. A condition stands at every value of a key that cannot affect it."""

    def _conditions(self) -> dict[tuple[str, Point], int]:
        found: dict[tuple[str, Point], int] = {}
        for number, condition in enumerate(self.study.conditions):
            if condition.arm in self.arms:
                places = (_places(condition.point[key], self.values[key]) for key in self.values)
                found |= {(condition.arm, point): number for point in itertools.product(*places)}
        return found

    def against(self, baseline: str) -> "Selection":
        """The same, with the arm that the others are to be compared with."""
        held = {key: values[0] for key, values in self.values.items() if key not in self.free}
        wider = Selection(self.study, [baseline, *self.arms], held)
        if len(wider.arms) < 2:
            raise InputError(f"a comparison needs another arm than {baseline!r}; add one to [arms]")
        return wider

    def rows(self, table: pl.DataFrame) -> pl.DataFrame:
        """The rows of a table that belong to these conditions."""
        return table.filter(pl.col("condition").is_in(set(self.conditions.values())))

    def place(self, arm: str) -> int:
        """An arm's place in the whole study, which gives it the same look in every figure."""
        return list(self.study.arms).index(arm)

    def at(self, point: Point) -> dict[str, Any]:
        """The swept values at a point."""
        return {key: self.values[key][at] for key, at in zip(self.values, point, strict=True)}


def _places(value: Any, values: list[Any]) -> Sequence[int]:
    if value is None:
        return range(len(values))
    return [values.index(value)] if value in values else []


def _arms(study: Study, arms: str | Sequence[str] | None) -> list[str]:
    chosen = [arms] if isinstance(arms, str) else list(dict.fromkeys(arms or study.arms))
    for arm in chosen:
        if arm not in study.arms:
            raise unknown("arm", str(arm), study.arms)
    return chosen


def _values(study: Study, where: Mapping[str, Any]) -> dict[str, list[Any]]:
    values = {key: _distinct(swept) for key, swept in study.sweep.items()}
    for key, value in where.items():
        if not values:
            raise InputError(f"{key} is not swept: this study has no sweep")
        if key not in values:
            raise unknown("swept key", key, values)
        if value not in values[key]:
            raise InputError(f"{key} is never {value!r}; it is swept over {shown(values[key])}")
        values[key] = [value]
    return values


def _distinct(values: list[Any]) -> list[Any]:
    if are_numbers(values):
        return sorted(set(values))
    return list({shown(value): value for value in values}.values())


def are_numbers(values: list[Any]) -> bool:
    """Whether swept values have an order and distances. True and false do not."""
    return all(type(value) in (int, float) for value in values)


def shown(value: Any) -> str:
    """A setting's value as a study file has it, but for the quotes around text."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def describe(point: Mapping[str, Any], between: str = ", ") -> str:
    """Swept values in words, leaving out those that do not matter."""
    return between.join(
        f"{key} = {shown(value)}" for key, value in point.items() if value is not None
    )


def window_of(study: Study, generations: Window | None) -> Window:
    """Check a range of generations. None stands for them all."""
    if generations is None:
        return 0, study.generations
    pair = isinstance(generations, tuple | list) and len(generations) == 2
    whole = pair and all(isinstance(end, int | np.integer) for end in generations)
    if whole and 0 <= generations[0] < generations[1] <= study.generations:
        return int(generations[0]), int(generations[1])
    raise InputError(
        f"generations is {generations!r}; give the first and the one after the last, "
        f"within (0, {study.generations})"
    )


def narrow(table: pl.DataFrame, **wanted: int | None) -> pl.DataFrame:
    """The rows of one replicate or generation, or a message that says which there are."""
    for column, value in wanted.items():
        if value is not None and table.height:
            known = table[column].unique().sort().to_list()
            if value not in known:
                listed = known if len(known) <= 8 else [*known[:6], "...", known[-1]]
                there = ", ".join(map(str, listed))
                raise InputError(f"there is nothing for {column} {value!r}; choose from {there}")
            table = table.filter(pl.col(column) == value)
    return table
