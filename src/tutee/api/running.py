"""`tutee.run`, and the runner behind it, which keeps its workers for several studies in turn.

`tutee.open`. Imports no Numba.

`tutee.check_task`.
"""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from tutee.analysis.results import Results
from tutee.api.display import displayed
from tutee.api.loading import load
from tutee.errors import InputError
from tutee.simulation.checks import problems
from tutee.study.execution.coordinator import Watcher
from tutee.study.execution.execute import execute
from tutee.study.execution.pools import Pool, open_pool
from tutee.study.spec.definition import Condition, Study
from tutee.study.storage.folder import Folder
from tutee.study.storage.outcome import open_outcome

if TYPE_CHECKING:
    from distributed import Client

logger = logging.getLogger(__name__)

AnyExecutor: TypeAlias = "Executor | Client | None"


class Runner(NamedTuple):
    """Workers, and whoever watches them."""

    pool: Pool
    watch: Watcher

    def run(self, study: Study, out: str | os.PathLike[str] | None = None) -> Results:
        """Carry out one study."""
        if not isinstance(study, Study):
            raise InputError(f"run takes a study, as in run(tutee.load({study!r:.60}))")
        folder = None if out is None else Folder(Path(out).expanduser().absolute())
        results = Results(execute(study, folder, self.pool, self.watch))
        if len(errors := results.runs["error"].drop_nulls()):
            logger.warning(
                "%s of %s runs failed, the first with: %s",
                len(errors),
                len(results.runs),
                errors[0],
            )
        return results


@contextlib.contextmanager
def runner(
    *,
    workers: int | None = None,
    executor: AnyExecutor = None,
    scheduler: str | None = None,
    progress: bool | Watcher = True,
) -> Iterator[Runner]:
    """Open a pool of workers, or a client of the Dask scheduler at an address, and the display."""
    with contextlib.ExitStack() as stack:
        watch: Watcher = progress if callable(progress) else lambda _: None
        if progress is True:
            watch = stack.enter_context(displayed()).watch
        yield Runner(stack.enter_context(open_pool(workers, executor, scheduler)), watch)


def run(
    study: Study,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    executor: AnyExecutor = None,
    progress: bool | Watcher | None = None,
) -> Results:
    """Make every run of a study. The numbers do not depend on any of the options.

    out: a results folder, which is resumed if it holds this study. Without one, nothing is written.
    workers: how many processes simulate; one for each core by default, and this one alone with 1.
    executor: a Dask client, or a `concurrent.futures` executor that has `workers` workers.
    progress: whether to show progress, or a function that is told of it. By default it is shown
        on a terminal and in a notebook.

    A run that fails stops no other: see `Results.runs`.
    """
    if progress is None:
        progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    with runner(workers=workers, executor=executor, progress=progress) as opened:
        return opened.run(study, out)


def open(folder: str | os.PathLike[str]) -> Results:
    """The results in a folder as they stand, finished or not. No code in the folder is run."""
    return Results(open_outcome(Path(folder).expanduser()))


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
