"""What a study must meet to be run. A stored study opens without it. Imports no Numba."""

import json
from collections.abc import Iterator
from typing import Any, get_args

from tutee.declaration import Section
from tutee.errors import InputError
from tutee.simulation.resolution import phases
from tutee.simulation.settings import Settings
from tutee.study.definition import Condition, Study, untimed


def check_runnable(study: Study) -> None:
    """Raises InputError if a swept key affects no arm, or if a run would be past the limits.

    A task whose size depends on a file or on code is checked when it is built.
    """
    for key in study.sweep:
        if all(_is_idle(key, condition) for condition in study.conditions):
            causes = sorted({cause for each in study.conditions for cause in _causes(key, each)})
            since = f", since {' and '.join(causes[:4])}" if causes else ""
            raise InputError(
                f"sweep: {key} affects no arm{since}; take it out of the sweep, or change "
                f"{'that' if causes else 'the settings that switch it off'}"
            )
    for condition in study.conditions:
        if dimensions := condition.settings.task.dimensions():
            try:
                condition.settings.check_size(dimensions)
            except InputError as error:
                where = f"{condition}: " if len(study.conditions) > 1 else ""
                raise InputError(f"{where}{error}") from None


def _is_idle(key: str, condition: Condition) -> bool:
    return condition.point[key] is None or any(_unmet_needs(key, condition.settings))


def _causes(key: str, condition: Condition) -> Iterator[str]:
    """Why a key is idle: such as "culture.enabled = false"."""
    yield from _unmet_needs(key, condition.settings)
    table, _, name = untimed(key).partition(".")
    section = getattr(condition.settings, table, None)
    if isinstance(section, Section) and name in section.idle():
        for other, value in section:
            changed = (section.model_copy(update={other: new}) for new in _others(section, other))
            if any(name not in each.idle() for each in changed):
                yield f"{table}.{other} = {json.dumps(value)}"
    elif key == "after_change.generations":
        yield "after_change sets nothing that has an effect"


def _others(section: Section, name: str) -> tuple[Any, ...]:
    """Values of a setting that may switch other settings on."""
    field, value = type(section).model_fields[name], getattr(section, name)
    if isinstance(value, str):
        choices = get_args(field.annotation) or (field.default,)
        return tuple(choice for choice in choices if isinstance(choice, str))
    return ([1],) if isinstance(value, list) else (1,) if isinstance(value, int | float) else ()


def _unmet_needs(key: str, settings: Settings) -> Iterator[str]:
    """Causes that `Section.idle` does not give, mostly because they lie in another table."""
    name, environment, every = untimed(key), settings.environment, list(phases(settings))
    teaches = any(each.culture.enabled and each.culture.cycles for each in every)
    if key.startswith("after_change.") and not (
        environment.at or environment.every or environment.chance
    ):
        yield "[environment] sets no change"
    if name == "evolution.lamarckian" and not (teaches or any(p.learning.cycles for p in every)):
        yield "agents neither learn nor are taught"
    of_lessons = name.startswith("culture.") and name not in ("culture.enabled", "culture.cycles")
    if of_lessons and not any(each.culture.cycles for each in every):
        yield "culture.cycles = 0"
    if name == "network.dormant_nodes" and not settings.network.hidden:
        yield "network.hidden = []"
    of_phenotypes = name in ("measures.probes", "measures.phenotype")
    if of_phenotypes and "phenotypic_diversity" not in settings.measures.record:
        yield "measures.record lacks phenotypic_diversity"
