"""The form's fields, from the declaration of the settings, and the study that a filled form gives.

Only these fields are ever read from the page, and none of them takes free text. So a page cannot
name a file or any code.

What the lab takes on, so that a classroom machine stays responsive. Studies go much further.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

import tutee
from tutee.errors import InputError
from tutee.simulation.dotted_keys import declared, dotted
from tutee.simulation.settings import MEASURES, Settings
from tutee.study.spec.definition import StudySize

_BUILT_IN = {"culture.choice": ("fittest", "random", "parent"), "measures.record": MEASURES}
"""What is offered for the settings that could also name code."""
_LEFT_OUT = (
    "task.kind",
    "population.restore",
    "after_change.generations",
    "measures.genealogy",
    "measures.snapshots",
)
"""The preset fixes the first, and the others would change nothing on the page."""


class Field(NamedTuple):
    """One setting, as the form offers it."""

    key: str
    description: str
    value: Any
    """The preset's."""
    choices: tuple[str, ...]
    least: float | None
    most: float | None


class Reading(NamedTuple):
    """What a filled form comes to."""

    study: tutee.Study | None
    """One replicate of each arm, unless there are faults."""
    faults: dict[str, str]
    """A message for each field that holds a bad value."""


def fields(preset: str) -> dict[str, Field]:
    """The settings that a preset's form offers, by dotted key."""
    study = tutee.load(preset)
    settings = study.conditions[0].settings
    values = dotted(settings) | {"generations": study.generations}
    infos = {"generations": StudySize.model_fields["generations"], **declared(type(settings.task))}
    fixed = {*_LEFT_OUT, *(key for arm in study.arms.values() for key in arm)}
    offered = (
        _field(key, info, values[key])
        for key, info in infos.items()
        if key in values.keys() - fixed
    )
    return {
        field.key: field for field in offered if field.choices or not _is_text(infos[field.key])
    }


def _is_text(info: FieldInfo) -> bool:
    return str in (info.annotation, *get_args(info.annotation))


def _field(key: str, info: FieldInfo, value: Any) -> Field:
    literals = get_args(info.annotation) if get_origin(info.annotation) is Literal else ()
    bounds = TypeAdapter(info.rebuild_annotation()).json_schema()
    return Field(
        key,
        re.sub(r",? or your own [^']*'file.py:function'", "", info.description or ""),
        value,
        _BUILT_IN.get(key, literals),
        bounds.get("minimum"),
        MOST.get(key, bounds.get("maximum")),
    )


def read(preset: str, entries: Mapping[str, Any]) -> Reading:
    """Check what the page holds for some of a preset's fields."""
    offered, changes, faults = fields(preset), {}, {}
    for key, entry in entries.items():
        try:
            if (value := _value(offered[key], entry)) != offered[key].value:
                changes[key] = value
        except tutee.InputError as error:
            faults[key] = str(error)
    while True:
        try:
            study = _checked(preset, changes)
            return Reading(None if faults else study, faults)
        except tutee.InputError as error:
            # With the culprit back at the preset's value, the next fault can show itself.
            message = re.sub(rf"^({preset}: )?(in \[arms\.\w+\]: )?", "", str(error))
            del changes[key := _culprit(message, changes)]
            faults[key] = message.removeprefix(f"{key}: ")


def _value(field: Field, entry: Any) -> Any:
    several = isinstance(field.value, list)
    if field.choices:
        chosen = list(entry or ()) if several else [entry]
        if not all(choice in field.choices for choice in chosen):
            raise tutee.InputError(f"should be from {', '.join(field.choices)}")
        return chosen if several else entry
    if several:
        numbers = re.findall(r"[^\s,\[\]]+", str(entry))
        if not all(re.fullmatch(r"[0-9]{1,9}", number) for number in numbers):
            raise tutee.InputError("should be whole numbers with commas between, as in 10, 20")
        return [int(number) for number in numbers]
    if not isinstance(entry, int | float):
        raise tutee.InputError("should be a number")
    if field.key in MOST and entry > MOST[field.key]:
        raise tutee.InputError(f"should be at most {MOST[field.key]:,} in the lab")
    return entry


def _checked(preset: str, changes: Mapping[str, Any]) -> tutee.Study:
    study = tutee.load(preset, {"replicates": 1, **changes})
    for condition in study.conditions:
        check_load(condition.settings)
    return study


def _culprit(message: str, changes: Mapping[str, Any]) -> str:
    """The changed setting that a message names first, in full or else by its last part."""
    words = re.findall(r"\w+(?:\.\w+)?", message)
    by_name = {key.rpartition(".")[2]: key for key in changes}
    named = [word for word in words if word in changes]
    return next(iter([*named, *(by_name[word] for word in words if word in by_name), *changes]))


MOST = {
    "generations": 2000,
    "population.size": 500,
    "task.bits": 8,
    "task.depth": 6,
    "network.dormant_nodes": 16,
    "network.dormant_links": 16,
    "culture.cycles": 50,
    "learning.cycles": 50,
    "measures.sample": 200,
}
MOST_HIDDEN = 64
MOST_WORK = 10**10
"""In one generation: agents x stimuli x passes x possible links."""


def check_load(settings: Settings) -> None:
    """Refuse settings that are each within `MOST`, but too much together."""
    hidden, task = settings.network.capacity, settings.task.dimensions()
    if hidden > MOST_HIDDEN:
        raise InputError(
            f"network.hidden and network.dormant_nodes come to {hidden} nodes; the lab takes "
            f"{MOST_HIDDEN}"
        )
    assert task, "the presets' tasks know their size"
    links = (hidden + task.outputs) * (task.inputs + hidden)
    passes = 1 + settings.culture.cycles + settings.learning.cycles
    if settings.population.size * task.stimuli * passes * links > MOST_WORK:
        raise InputError(
            "too slow to watch; lower population.size, culture.cycles, learning.cycles or "
            "network.hidden"
        )
