"""From the records of many runs to one frame."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from tutee.study.definition import Study
from tutee.study.outcome import TableName

_AGENT = {"generation": pl.Int64, "agent": pl.Int64, "fitness": pl.Float64}
_SAVED = "champions", "agents"
_MEASURED = "innate_fitness_mean", "genotypic_diversity", "phenotypic_diversity"
_LEAST: dict[TableName, dict[str, Any]] = {
    "generations": {
        "generation": pl.Int64,
        "change": pl.Boolean,
        **dict.fromkeys(("chance", "fitness_mean", "fitness_best", *_MEASURED), pl.Float64),
    },
    "champions": _AGENT,
    "agents": _AGENT,
    "genealogy": _AGENT
    | dict.fromkeys(("parent", "second_parent", "elder_teacher", "peer_teacher"), pl.Int64),
}
"""The columns that a table has even when it has no rows."""


def run_names(study: Study) -> pl.DataFrame:
    """The columns that name a run, for each condition's replicates in turn."""
    conditions = pl.DataFrame(
        [
            pl.Series("arm", [condition.arm for condition in study.conditions]),
            *(
                _swept(key, [condition.point[key] for condition in study.conditions])
                for key in study.sweep
            ),
        ]
    )
    condition, replicate = np.divmod(
        np.arange(len(conditions) * study.replicates), study.replicates
    )
    return conditions[condition].with_columns(replicate=replicate, condition=condition)


def _swept(key: str, values: list[Any]) -> pl.Series:
    plain = [json.dumps(value) if isinstance(value, list) else value for value in values]
    return pl.Series(key, plain, strict=False)


def assemble(
    names: pl.DataFrame, table: TableName, parts: Iterable[tuple[int, dict[str, Any]]]
) -> pl.DataFrame:
    """Join parts of a table, each given with its run's row in `names`."""
    alike = defaultdict(list)
    for run, stored in parts:
        # Saved agents' genomes and networks stay out of frames; `Outcome.saved` gives them.
        columns = {name: stored[name] for name in _AGENT} if table in _SAVED else stored
        alike[tuple(columns)].append((run, columns))
    frames = [_frame(group) for group in alike.values()]
    rows = pl.concat(
        [*frames, pl.DataFrame(schema={"_run": pl.Int64, **_LEAST[table]})], how="diagonal_relaxed"
    )
    if len(frames) > 1:
        rows = rows.sort("_run", "generation", maintain_order=True)
    return names[rows["_run"]].hstack(rows.drop("_run"))


def _frame(parts: list[tuple[int, dict[str, Any]]]) -> pl.DataFrame:
    """Parts that have the same columns. A frame for each would cost more than a tiny run does."""
    runs, tables = zip(*parts, strict=True)
    joined: dict[str, Any] = {"_run": np.repeat(runs, [len(each["generation"]) for each in tables])}
    joined |= {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
    return pl.DataFrame(joined, nan_to_null=True)
