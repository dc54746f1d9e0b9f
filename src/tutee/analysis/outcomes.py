"""One number per run, and the tables that summarise those numbers. Imports no SciPy."""

from collections.abc import Sequence

import polars as pl

from tutee.analysis.columns import COSTS, OF_A_RUN, require
from tutee.analysis.recovery import BEFORE, RUN, recovery
from tutee.analysis.selection import Window
from tutee.study.outcome import Outcome

AT_A_CHANGE = "level_before", "drop", "recovery_time", "recovered"


def within(generations: pl.DataFrame, window: Window) -> pl.DataFrame:
    """The rows of a window."""
    return generations.filter(pl.col("generation").is_between(*window, closed="left"))


def check(generations: pl.DataFrame, measures: Sequence[str]) -> None:
    """Refuse a name that is neither a recorded column nor a measure of a run."""
    for name in measures:
        require(generations, "fitness_mean" if name in OF_A_RUN else name, OF_A_RUN)


def per_run(rows: pl.DataFrame, measures: Sequence[str]) -> pl.DataFrame:
    """A row for each run: a column's mean, a cost's total, or a measure of the run.

    ``recovery_time`` is always followed by ``censored``, which says if it is only a lower bound.
    """
    of_recovery = [name for name in measures if name in (*AT_A_CHANGE, "mean_best")]
    numbers = rows.group_by(RUN, maintain_order=True).agg(
        _number(name).alias(name) for name in measures if name not in of_recovery
    )
    if of_recovery:
        numbers = numbers.join(recovery(rows), on=RUN, maintain_order="left")
    names = list(measures)
    if "recovery_time" in names:
        names.insert(names.index("recovery_time") + 1, "censored")
    return numbers.select(*RUN, *names)


def _number(name: str) -> pl.Expr:
    if name == "final_fitness":
        return pl.col("fitness_mean").tail(BEFORE).mean()
    return pl.col(name).sum() if name in COSTS else pl.col(name).mean()


def named(outcome: Outcome, numbers: pl.DataFrame) -> pl.DataFrame:
    """Rows of runs, led by the columns that name a run."""
    names = outcome.runs.select("arm", *outcome.study.sweep, "replicate", "condition")
    return names.join(numbers, on=RUN, maintain_order="left_right")


def means(outcome: Outcome, generations: pl.DataFrame, measures: Sequence[str]) -> pl.DataFrame:
    """A row for each condition, with its finished runs and the means of their numbers.

    ``censored`` is a count of runs.
    """
    conditions = outcome.runs.group_by("condition", maintain_order=True).agg(
        pl.col("arm", *outcome.study.sweep).first(), runs=(pl.col("status") == "done").sum()
    )
    if generations.height:
        numbers = per_run(generations, measures).drop("replicate")
        averages = numbers.group_by("condition").agg(
            pl.col(name).sum() if name == "censored" else pl.col(name).mean()
            for name in numbers.drop("condition").columns
        )
        conditions = conditions.join(averages, on="condition", how="left", maintain_order="left")
    return conditions.drop("condition")


def of_changes(generations: pl.DataFrame, *names: str) -> tuple[str, ...]:
    """Some measures of a change, if the runs met any."""
    return names if generations["change"].any() else ()
