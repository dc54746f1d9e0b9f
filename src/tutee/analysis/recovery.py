"""One number per run: means over a window, and the usual measures for changing environments.

With f(g) a run's mean fitness, c a change and e the next change or the end of the run:

- ``level_before`` is the mean of f over the `BEFORE` generations up to c - 1, or back to the
  previous change if that is nearer;
- ``drop`` is level_before - min f(g) for c <= g < e;
- ``recovery_time`` is the least g - c, from that minimum on, with f(g) >= level_before -
  (1 - `REGAINED`) * drop and f(g) above chance. With no drop, it is the least g - c with f(g) above
  chance. A run whose level_before was not above chance had nothing to regain, and cannot recover;
- ``recovered`` is whether there is such a g. If not, the time is ``censored``: it counts as e - c.
  The mean over runs is then the restricted mean time to recover;
- ``mean_best`` is the mean over all generations of the best agent's fitness.
"""

from collections.abc import Sequence

import polars as pl

RUN = "condition", "replicate"
BEFORE = 20
REGAINED = 0.9
_ROUNDING = 1e-6
"""Fitness has single precision, so a population at chance may lie this far above it."""


def window_means(generations: pl.DataFrame, columns: Sequence[str], window: range) -> pl.DataFrame:
    """A row for each run, with each column's mean over the window's generations."""
    inside = generations.filter(pl.col("generation").is_between(window.start, window.stop - 1))
    return inside.group_by(RUN, maintain_order=True).agg(pl.col(columns).mean())


def changes(generations: pl.DataFrame) -> pl.DataFrame:
    """A row for each run and change, with ``generation`` and the measures of that change."""
    fitness, generation = pl.col("fitness_mean"), pl.col("generation")
    epochs = generations.select(
        *RUN,
        generation,
        fitness,
        lead=(fitness - pl.col("chance")).fill_nan(None),
        epoch=pl.col("change").cum_sum().over(RUN),
    )
    levels = epochs.group_by(*RUN, pl.col("epoch") + 1).agg(
        level_before=fitness.tail(BEFORE).mean(), lead_before=pl.col("lead").tail(BEFORE).mean()
    )
    after = epochs.join(levels, on=[*RUN, "epoch"], maintain_order="left")
    level, age = pl.col("level_before").first(), generation - generation.first()
    drop = level - fitness.min()
    regained = (age >= fitness.arg_min()) & (fitness >= level - (1 - REGAINED) * drop)
    # The leads are null where a task gives no chance level.
    above_chance = (pl.min_horizontal("lead", "lead_before") > _ROUNDING).fill_null(True)
    back = (regained | (drop <= 0)) & above_chance
    return (
        after.group_by(*RUN, "epoch", maintain_order=True)
        .agg(
            generation.first(),
            level,
            drop=drop,
            recovery_time=age.filter(back).first().fill_null(pl.len()),
            recovered=back.any(),
        )
        .drop("epoch")
    )


def recovery(generations: pl.DataFrame) -> pl.DataFrame:
    """A row for each run: the means over its changes (null if it met none), and ``mean_best``.

    ``censored`` is whether it failed to recover from any of them.
    """
    measures = "level_before", "drop", "recovery_time", "recovered"
    per_run = changes(generations).group_by(RUN).agg(pl.col(measures).mean())
    best = generations.group_by(RUN, maintain_order=True).agg(
        mean_best=pl.col("fitness_best").mean()
    )
    return best.join(per_run, on=RUN, how="left", maintain_order="left").select(
        *RUN, *measures, "mean_best", censored=pl.col("recovered") < 1
    )
