"""Which champion stands for a study, and the saved agents behind rows of a table."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars as pl

from tutee.analysis.selection import describe
from tutee.errors import InputError
from tutee.study.definition import Study
from tutee.study.outcome import Outcome, TableName

if TYPE_CHECKING:
    from tutee.simulation.saved import AgentArrays


def fittest(champions: pl.DataFrame) -> pl.DataFrame:
    """The row of the fittest among each run's earliest champion in a table of champions."""
    if champions.is_empty():
        raise InputError("no run has finished yet; run the study again to finish it")
    generation = pl.col("generation")
    earliest = champions.filter(generation == generation.min().over("condition", "replicate"))
    return earliest.filter(pl.col("fitness") == pl.col("fitness").max()).head(1)


def caption(study: Study, champion: pl.DataFrame) -> str:
    """A sentence that says which champion a row stands for."""
    row = champion.row(0, named=True)
    point = describe(study.conditions[row["condition"]].point)
    run = ", ".join(filter(None, (row["arm"], point, f"replicate {row['replicate']}")))
    return f"Champion of {run}, generation {row['generation']}; fitness {row['fitness']:.3f}."


def arrays_of(outcome: Outcome, table: TableName, rows: pl.DataFrame) -> "Iterator[AgentArrays]":
    """The saved generations that some rows of the champions or agents table belong to."""
    runs = rows.group_by("condition", "replicate", maintain_order=True).agg(
        pl.col("generation").unique()
    )
    for condition, replicate, generations in runs.iter_rows():
        wanted = set(generations)
        for group in outcome.saved(table, condition, replicate):
            if group.generation in wanted:
                yield group
