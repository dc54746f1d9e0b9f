"""A study: base settings, arms and sweeps, worked out into conditions. Imports no Numba."""

import copy
import functools
import itertools
import json
import math
import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

import tomli_w

from tutee.declaration import MAX_GENERATIONS, Section, setting
from tutee.errors import InputError, unknown
from tutee.simulation.dotted_keys import (
    MAX_NESTING,
    Reference,
    TaskDefaults,
    declared,
    dotted,
    flatten,
    identity,
    nest,
    references,
    resolve,
    validated,
)
from tutee.simulation.settings import Job, Settings
from tutee.tasks.catalogue import TASKS
from tutee.tasks.user_code import Attachments

MAX_CONDITIONS = 10_000
MAX_RUNS = 1_000_000
ONLY_ARM = "main"


class StudySize(Section):
    """How much is run. Both may be raised later, which does only the new work."""

    replicates: int = setting(10, "Independent runs of each condition.", ge=1, le=100_000)
    generations: int = setting(400, "Generations in each run.", ge=1, le=MAX_GENERATIONS)


class Condition(NamedTuple):
    """One arm at one point of the sweep."""

    arm: str
    point: dict[str, Any]
    """The swept values by dotted key. None stands for any, where the key cannot affect this arm."""
    settings: Settings

    def __str__(self) -> str:
        swept = (
            f"{key} = {json.dumps(value)}" for key, value in self.point.items() if value is not None
        )
        return ", ".join([self.arm, *swept])

    def covers(self, point: Mapping[str, Any]) -> bool:
        """Whether this is the arm's condition at a point of the sweep."""
        return all(self.point[key] in (None, value) for key, value in point.items())


@dataclass(frozen=True)
class Study:
    """A checked study."""

    name: str
    replicates: int
    generations: int
    base: dict[str, Any]
    """The base settings as they were given, by dotted key."""
    arms: dict[str, dict[str, Any]]
    sweep: dict[str, list[Any]]
    conditions: list[Condition] = field(repr=False)
    attachments: Attachments = field(default_factory=dict, repr=False)
    places: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Where each attached file was read."""

    def job(self, condition: Condition, replicate: int) -> Job:
        """One run."""
        return Job(condition.settings, replicate, self.attachments)

    def table(self) -> dict[str, Any]:
        """What `define` takes to make this study again."""
        extent = {"replicates": self.replicates, "generations": self.generations}
        return copy.deepcopy({**extent, **self.base, "arms": self.arms, "sweep": self.sweep})

    def resolved(self) -> dict[str, Any]:
        """Like `table`, with the defaults written out, so that new defaults cannot change it."""
        values: dict[str, list[dict[str, Any]]] = {arm: [] for arm in self.arms}
        for condition in self.conditions:
            values[condition.arm].append(dotted(condition.settings))
        agreed = {arm: _agreed(each, self.sweep) for arm, each in values.items()}
        base = _agreed(list(agreed.values()), ())
        arms = {
            arm: {
                key: value
                for key, value in keys.items()
                if key in self.arms[arm] or key not in base
            }
            for arm, keys in agreed.items()
        }
        return self.table() | copy.deepcopy(base | {"arms": arms})

    def to_toml(self) -> str:
        """A study file that reruns this study."""
        table = self.resolved()
        arms = {arm: nest(keys) for arm, keys in table.pop("arms").items()}
        rest = {"arms": arms, "sweep": table.pop("sweep"), "files": self.places}
        return tomli_w.dumps(nest(table) | {key: value for key, value in rest.items() if value})

    @functools.cached_property
    def identities(self) -> list[dict[str, Any]]:
        """For each condition, the values that matter to it."""
        return [identity(condition.settings) for condition in self.conditions]

    @functools.cached_property
    def references(self) -> list[Reference]:
        """The files and the Python code that the study names."""
        found = (each for condition in self.conditions for each in references(condition.settings))
        return list(dict.fromkeys(found))

    @property
    def code(self) -> list[str]:
        """The Python code that running the study would run."""
        return list(dict.fromkeys(each.text for each in self.references if each.is_code))


def _agreed(tables: list[dict[str, Any]], leave: Container[str]) -> dict[str, Any]:
    """The values that all the tables share."""
    return {
        key: value
        for key, value in tables[0].items()
        if key not in leave and value is not None and all(t.get(key) == value for t in tables)
    }


def define(
    name: str,
    table: Mapping[str, Any],
    overrides: Mapping[str, Any] | None = None,
    defaults: TaskDefaults | None = None,
) -> Study:
    """Check a study's table. `overrides` replace its base settings, and arms override both."""
    base, arms, sweep = _split(table)
    new_base, new_arms, new_sweep = _split(overrides or {})
    if swept := new_base.keys() & (sweep | new_sweep).keys():
        raise InputError(
            f"{min(swept)} is swept, so it cannot be set; set sweep.{min(swept)} instead"
        )
    base, sweep = base | new_base, sweep | new_sweep
    arms = {arm: arms.get(arm, {}) | new_arms.get(arm, {}) for arm in arms | new_arms} or {
        ONLY_ARM: {}
    }
    extent = validated(
        StudySize, {key: base.pop(key) for key in StudySize.model_fields if key in base}
    )
    _check_design(arms, sweep, extent.replicates)
    points = [
        dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())
    ]
    conditions = [
        each for arm in arms for each in _conditions(base, arm, arms[arm], points, defaults)
    ]
    return Study(name, extent.replicates, extent.generations, base, arms, sweep, conditions)


def _split(table: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Base settings, arms and sweep, each by dotted key."""
    rest = dict(table)
    given = rest.pop("arms", {})
    if not isinstance(given, Mapping) or not all(
        isinstance(arm, Mapping) for arm in given.values()
    ):
        raise InputError("arms holds one table for each arm, as in [arms.culture]")
    for keys in (rest, *given.values()):
        _check_empty_tables(keys)
    base, arms, sweep = {}, {str(arm): flatten(keys) for arm, keys in given.items()}, {}
    for key, value in flatten(rest).items():
        section, _, inner = key.partition(".")
        if section == "sweep" and inner:
            sweep[inner] = value
        elif section == "arms" and "." in inner:
            arm, _, inner = inner.partition(".")
            arms.setdefault(arm, {})[inner] = value
        else:
            base[key] = value
    arms = {arm: _whole_numbers(keys) for arm, keys in arms.items()}
    return _whole_numbers(base), arms, _whole_numbers(sweep)


def untimed(key: str) -> str:
    """The setting that a key of ``after_change`` or ``schedule`` changes; other keys as given."""
    return re.sub(r"^(after_change|schedule\.[^.]*)\.(?=.*\.)", "", key)


def _whole_numbers(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Turns 5.0 into 5 wherever a whole number is wanted, a schedule's generations included."""

    def whole(value: Any) -> Any:
        if isinstance(value, list):
            return [whole(item) for item in value]
        return int(value) if isinstance(value, float) and value.is_integer() else value

    result = {}
    for given, value in flat.items():
        key = re.sub(r"^(schedule\.\d+)\.0\.", r"\1.", given)
        if key in result:
            raise InputError(f"{key} is set twice; keep one")
        result[key] = whole(value) if untimed(key) in _whole_number_keys() else value
    return result


@functools.cache
def _whole_number_keys() -> set[str]:
    def types(annotation: Any) -> list[Any]:
        return [annotation, *(each for part in get_args(annotation) for each in types(part))]

    tables = StudySize.model_fields, *map(declared, TASKS.values())
    found = ((key, types(each.annotation)) for table in tables for key, each in table.items())
    return {key for key, kinds in found if int in kinds and float not in kinds}


def _check_empty_tables(table: Mapping[str, Any]) -> None:
    """Dotted keys leave no trace of an empty table, yet [arm.culture] is a slip worth naming."""
    known = [*Settings.model_fields, "sweep"]
    for key in _empty_tables(table, ""):
        if key.partition(".")[0] not in known or key.startswith("sweep."):
            raise unknown("table", key, [*known, "arms", f"arms.{key.rpartition('.')[2]}"])


def _empty_tables(table: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, Mapping) and prefix.count(".") < MAX_NESTING:
            yield from _empty_tables(value, f"{prefix}{name}.") if value else [f"{prefix}{name}"]


def _check_design(arms: dict[str, Any], sweep: dict[str, Any], replicates: int) -> None:
    for key, values in sweep.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"sweep: {key} needs a list of one or more values, as in [1, 5, 25]")
        if any(isinstance(value, Mapping) for value in values):
            raise InputError(f"sweep: {key} lists tables; sweep their keys, or make each an arm")
    for arm, keys in arms.items():
        if not arm.strip() or len(arm) > 80 or not arm.isprintable():
            raise InputError(
                f"arms: {arm[:80]!r} cannot be a name; use 1 to 80 printable characters"
            )
        if both := keys.keys() & sweep.keys():
            raise InputError(f"{min(both)} is set by both arms.{arm} and the sweep; keep one")
        if whole := {*keys, *sweep} & StudySize.model_fields.keys():
            raise InputError(f"{min(whole)} holds for the whole study; no arm or sweep can set it")
    conditions = len(arms) * math.prod(len(values) for values in sweep.values())
    if conditions > MAX_CONDITIONS or conditions * replicates > MAX_RUNS:
        raise InputError(
            f"the study has {conditions:,} conditions and {conditions * replicates:,} runs; "
            f"the limits are {MAX_CONDITIONS:,} and {MAX_RUNS:,}"
        )


def _conditions(
    base: dict[str, Any],
    arm: str,
    keys: dict[str, Any],
    points: list[dict[str, Any]],
    defaults: TaskDefaults | None,
) -> list[Condition]:
    """An arm's conditions. Points that come to the same model are one condition."""
    distinct: dict[str, Condition] = {}
    for point in points:
        try:
            settings = resolve(
                base | keys | point, [*StudySize.model_fields, "arms", "sweep"], defaults
            )
        except InputError as error:
            raise InputError(f"{_origin(str(error), arm, keys, point)}{error}") from None
        matters, values = identity(settings), dotted(settings)
        shown = {key: values[key] if key in matters else None for key in point}
        distinct.setdefault(json.dumps(matters, sort_keys=True), Condition(arm, shown, settings))
    return list(distinct.values())


def _origin(message: str, arm: str, keys: Mapping[str, Any], point: Mapping[str, Any]) -> str:
    """Where the key that a message is about was set, if not among the base settings."""
    subject = message.partition("did you mean")[0]
    if any(key in subject for key in point):
        return "in [sweep]: "
    return f"in [arms.{arm}]: " if any(key in subject for key in keys) else ""
