"""`tutee.check_task`."""

import os
from collections.abc import Mapping
from typing import Any

from tutee.api.loading import load
from tutee.simulation.checker import problems
from tutee.study.definition import Condition, Study


def check_task(
    source: type | Study | str | os.PathLike[str] | Mapping[str, Any],
    overrides: Mapping[str, Any] | None = None,
) -> list[str]:
    """What is wrong with a task, as a sentence for each fault. This runs the task's code.

    `source` is a task's class, a study, or anything that `tutee.load` takes. A study's own
    teacher-choice rules and measures are tried too.
    """
    if isinstance(source, type):
        source = {"task.kind": "python", "task.code": source}
    study = source if isinstance(source, Study) else load(source, overrides)
    distinct = {_what_is_tried(condition): condition for condition in study.conditions}
    found = (each for condition in distinct.values() for each in problems(study.job(condition, 0)))
    return list(dict.fromkeys(found))


def _what_is_tried(condition: Condition) -> str:
    """Conditions that differ only in rates and sizes need one try between them."""
    return condition.settings.model_dump_json(
        include={
            **dict.fromkeys(("task", "measures", "schedule", "after_change"), True),
            "culture": {"enabled", "choice"},
            "learning": {"cycles"},
        }
    )
