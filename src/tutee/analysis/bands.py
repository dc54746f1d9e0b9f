"""The mean of runs, and how far they spread about it."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

import polars as pl
from scipy.special import stdtrit

from tutee.simulation.resolution import unknown

Band: TypeAlias = Literal["interval", "range"]

FEW_RUNS = 5
"""With fewer runs than this a confidence interval is far wider than the runs themselves."""


def band_for(asked: Band | None, runs: Sequence[int]) -> Band:
    """The band that was asked for, or the one that suits these numbers of runs."""
    if asked is None:
        return "interval" if min(runs, default=0) >= FEW_RUNS else "range"
    if asked not in get_args(Band):
        raise unknown("band", str(asked), get_args(Band))
    return asked


def spread(rows: pl.DataFrame, by: str, values: pl.Expr, band: Band) -> pl.DataFrame:
    """For each value of `by`, in order: n, mean, low and high of the finite values."""
    value = pl.col("value")
    groups = (
        rows.select(by, value=values)
        .filter(value.is_finite())
        .group_by(by)
        .agg(n=pl.len(), mean=value.mean(), sd=value.std(), low=value.min(), high=value.max())
        .sort(by)
    )
    if band == "range":
        return groups
    t = pl.Series(stdtrit(groups["n"].to_numpy() - 1.0, 0.975))
    half = (pl.col("sd") / pl.col("n").sqrt() * t).fill_null(0)
    return groups.with_columns(low=pl.col("mean") - half, high=pl.col("mean") + half)


def statement(band: Band, runs: Sequence[int]) -> str:
    """What the means and bands of a figure are."""
    mean = mean_of(runs)
    if max(runs, default=0) <= 1:
        return mean
    bands = {"interval": "95% confidence interval (Student's t)", "range": "lowest to highest run"}
    return f"{mean} Bands: {bands[band]}."


def mean_of(runs: Sequence[int]) -> str:
    """How many runs lie behind a figure's means."""
    fewest, most = min(runs, default=0), max(runs, default=0)
    if most <= 1:
        return "A single run of each (n = 1)." if most else "No run has finished."
    return (
        f"Means of n = {most} runs." if fewest == most else f"Means of n = {fewest} to {most} runs."
    )
