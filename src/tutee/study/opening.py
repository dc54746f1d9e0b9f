"""From stored runs to an `Outcome`. Imports no Numba."""

import contextlib
import dataclasses
import functools
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from tutee.errors import InputError
from tutee.study.definition import Study
from tutee.study.files import DamageError
from tutee.study.folder import STUDY, Folder, studies_in
from tutee.study.ledger import Ledger
from tutee.study.outcome import Outcome, TableName
from tutee.study.plan import run_key
from tutee.study.provenance import stored_study
from tutee.study.reading import file_of
from tutee.study.tables import assemble, run_names

if TYPE_CHECKING:
    from tutee.simulation.saved import AgentArrays

logger = logging.getLogger(__name__)

_BOOKKEEPING = "name", "study", "defaults", "models", "checksums"


def open_outcome(path: str | os.PathLike[str]) -> Outcome:
    """What a folder holds at this moment. Damaged files are named in warnings."""
    folder = Folder(Path(path).absolute())
    if not folder.holds_study():
        raise _no_study(Path(path))
    try:
        record = folder.record()
    except DamageError as error:
        raise InputError(
            f"{error}; to mend it: tutee run {Path(path) / STUDY} --out {path}"
        ) from None
    study, ledger = stored_study(record), folder.ledger()
    for damage in [*folder.damage(record), *ledger.damage.values()]:
        logger.warning("%s; run the study again to mend it", damage)
    return outcome(_with_files(study, folder.copies(record)), record["models"], ledger, record)


def _no_study(path: Path) -> InputError:
    if inner := studies_in(path):
        names = ", ".join(map(str, inner[:8])) + (", ..." if inner[8:] else "")
        return InputError(f"{path} holds studies in subfolders; name one: {names}")
    return InputError(f"there are no results in {path}; name a folder that tutee run made")


def _with_files(study: Study, copies: Mapping[str, Path]) -> Study:
    """The study with the folder's copies attached, as far as they are intact."""
    files = {file_of(reference) for reference in study.references} if copies else set()
    kept = {name: path for name, path in copies.items() if name in files or name.endswith(".py")}
    return dataclasses.replace(
        study,
        attachments={name: path.read_bytes() for name, path in kept.items()},
        places={name: str(path) for name, path in kept.items()},
    )


def outcome(
    study: Study, models: Sequence[str], ledger: Ledger, record: Mapping[str, Any]
) -> Outcome:
    """The outcome of a study whose conditions have these models. Tables are read when asked for."""
    names = run_names(study)
    keys = [run_key(model, replicate) for model in models for replicate in range(study.replicates)]
    runs = names.with_columns(
        generations=pl.Series([ledger.lived(key) for key in keys]),
        error=pl.Series(
            [ledger.damage.get(key) or ledger.errors.get(key) for key in keys], dtype=pl.String
        ),
    )
    status = (
        pl.when(pl.col("generations") == study.generations).then(pl.lit("done"))
        .when(pl.col("error").is_not_null()).then(pl.lit("failed"))
        .when(pl.col("generations") > 0).then(pl.lit("partial"))
        .otherwise(pl.lit("waiting"))
    )  # fmt: skip
    runs.insert_column(names.width, runs.select(status=status).to_series())
    done = (runs["status"] == "done").arg_true().to_list()

    @functools.cache
    def table(name: TableName) -> pl.DataFrame:
        parts = ((row, part) for row in done for part in ledger.parts(keys[row], name))
        with _still_there():
            return assemble(names, name, parts)

    def saved(name: TableName, condition: int, replicate: int) -> "Iterator[AgentArrays]":
        from tutee.study.stored_agents import stored_agents

        row = condition * study.replicates + replicate
        job = study.job(study.conditions[condition], replicate)
        run = names.row(row, named=True)
        del run["condition"]
        with _still_there():
            for group in stored_agents(ledger, keys[row], name, job):
                yield dataclasses.replace(group, run=run)

    shown = {key: value for key, value in record.items() if key not in _BOOKKEEPING}
    return Outcome(study, runs, table, shown, saved)


@contextlib.contextmanager
def _still_there() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{error} has left the results folder since it was opened") from None
