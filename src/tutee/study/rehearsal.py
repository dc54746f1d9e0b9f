"""A short trial of a study before any run starts.

It refuses what only a task or a file can show to be wrong, and compiles the kernels once, here,
so that workers find them in the cache.
"""

import json
import logging
from collections.abc import Iterable, Mapping
from typing import Any

from tutee.errors import InputError
from tutee.simulation.job import Job
from tutee.simulation.resolution import references
from tutee.study.definition import Condition, Study
from tutee.study.work import explain
from tutee.tasks.attachments import load_code, source_file

logger = logging.getLogger(__name__)

_RUN_NAMES = {"arm", "replicate", "condition"}
_LINES_SHOWN = 12


def rehearse(study: Study) -> None:
    """Try each case that could go wrong in a way of its own, and say what is about to be run."""
    for reference in filter(source_file, study.code):  # a schedule may not come to it for hours
        load_code(reference, study.attachments)
    cases: dict[str, Condition] = {}
    for condition, values in zip(study.conditions, study.identities, strict=True):
        sized = bool(study.references) or not condition.settings.task.dimensions()
        cases.setdefault(_case(values, sized), condition)
    descriptions = []
    for condition in cases.values():
        try:
            descriptions.append(_try(study.job(condition, 0), study))
        except InputError as error:
            where = f"{study.name} ({condition})" if len(cases) > 1 else study.name
            raise InputError(f"{where}: {error}") from error
    _say(filter(None, descriptions))
    _say(_schedule(each, study.generations) for each in study.conditions)
    if mute := next(filter(_is_mute, study.conditions), None):
        logger.warning(
            "In %s teaching changes nothing: without a hidden layer there is no verbal node. "
            "To imitate the answers, set culture.imitate = 'outputs'.",
            mute,
        )


def _is_mute(condition: Condition) -> bool:
    culture, network = condition.settings.culture, condition.settings.network
    return culture.enabled and culture.imitate == "verbal" and not network.hidden


def _case(values: Mapping[str, Any], sized: bool) -> str:
    """Outside the task, a number picks no kernel. Sizes matter to the user's files and tasks."""
    exact = ("task.", "schedule.", "population.", "network.") if sized else ("task.", "schedule.")
    return json.dumps(
        {
            key: value if key.startswith(exact) or _is_choice(value) else bool(value)
            for key, value in values.items()
        }
    )


def _is_choice(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and any(map(_is_choice, value)))


def _try(job: Job, study: Study) -> str:
    """Live the founders' generation and one that is born and taught. Describe the task."""
    from tutee.simulation.advance import advance
    from tutee.simulation.generation import Simulation

    try:
        description = "\n".join(Simulation(job).task.describe())
        columns = advance(job, None, min(2, study.generations)).tables["generations"]
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        if any(reference.is_code for reference in references(job.settings)):
            raise InputError(f"a trial of its Python code ended in {explain(error)}") from error
        raise
    if taken := columns.keys() & {*_RUN_NAMES, *study.sweep}:
        raise InputError(f"a measure is named {min(taken)!r}, which names runs; rename it")
    return description


def _schedule(condition: Condition, generations: int) -> str:
    settings = condition.settings
    environment, parts = settings.environment, []
    if planned := environment.planned(generations):
        parts.append(f"at {_listed(planned)}")
    if environment.chance:
        parts.append(f"at random, with chance {environment.chance:g} in each generation")
    line = f"The world changes {' and '.join(parts)}" if parts else "No reversal within the run"
    steps = sorted(at for at in map(int, settings.schedule) if at < generations)
    return line + (f"; settings change at {_listed(steps)}" if steps else "")


def _listed(generations: list[int]) -> str:
    if len(generations) > 24:
        return f"{_listed(generations[:6])}, ... {generations[-1]} ({len(generations):,} times)"
    return ", ".join(map(str, generations))


def _say(notes: Iterable[str]) -> None:
    for number, note in enumerate(dict.fromkeys(notes)):
        if number == _LINES_SHOWN:
            logger.info("... and so on, for other conditions")
            break
        logger.info("%s", note)
