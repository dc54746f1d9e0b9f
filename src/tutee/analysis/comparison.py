"""Arms against a baseline arm, with what each spent."""

from collections.abc import Mapping, Sequence

import polars as pl

from tutee.analysis import statistics
from tutee.analysis.budgets import Budget
from tutee.analysis.columns import COSTS, DIVERSITIES, OF_A_RUN, measured
from tutee.analysis.outcomes import check, of_changes, per_run, within
from tutee.analysis.recovery import RUN
from tutee.analysis.selection import Selection, Window
from tutee.errors import InputError


def usual_measures(rows: pl.DataFrame) -> list[str]:
    """Fitness, how it fares at a change, and the papers' two diversities."""
    recorded = measured(rows)
    return [
        "fitness_mean",
        "final_fitness",
        "mean_best",
        *of_changes(rows, "level_before", "drop", "recovery_time"),
        *(name for name in DIVERSITIES if name in recorded),
    ]


def comparison(
    generations: pl.DataFrame,
    selection: Selection,
    measures: str | Sequence[str] | None,
    baseline: str,
    window: Window,
    budget: Mapping[str, float] | None,
    margin: float | None,
) -> pl.DataFrame:
    """A row for each other arm, point of the sweep and measure. See `Results.compare`."""
    study, rows = selection.study, selection.rows(generations)
    asked = measures or usual_measures(within(generations, window))
    names = [asked] if isinstance(asked, str) else list(dict.fromkeys(asked))
    check(generations, names)
    if margin is not None and not (isinstance(margin, int | float) and margin > 0):
        raise InputError(f"margin should be a number above 0, not {margin!r}")
    pairs = [
        pair
        for arm in study.arms
        if arm != baseline
        for pair in statistics.pairs_of(study, arm, baseline)
    ]
    needed = list(dict.fromkeys([*names, *COSTS]))
    if budget:
        numbers = _at_equal_cost(rows, pairs, needed, window, Budget(budget))
    else:
        runs = per_run(within(rows, window), needed)
        empty, by_condition = runs.clear(), runs.partition_by("condition", as_dict=True)
        numbers = {
            (one, other): (by_condition.get((one,), empty), by_condition.get((other,), empty))
            for one, other in pairs
        }
    found = statistics.compare(study, numbers, names, margin, COSTS)
    ours = rows.select("condition", *study.sweep).unique()
    theirs = ours.select(pl.all().name.prefix("baseline_"))
    both = found.join(ours, on="condition", maintain_order="left").join(
        theirs, on="baseline_condition", maintain_order="left"
    )
    return both.select(
        "arm",
        *(pl.coalesce(key, f"baseline_{key}") for key in study.sweep),
        *found.drop("arm", "condition", "baseline_condition").columns,
    )


def _at_equal_cost(
    rows: pl.DataFrame,
    pairs: Sequence[tuple[int, int]],
    measures: Sequence[str],
    window: Window,
    budget: Budget,
) -> statistics.Pairs:
    """Measures the runs of each pair of conditions at costs that they share."""
    columns = "arm", *RUN, "generation", "change", "chance", "fitness_mean", "fitness_best"
    further = [name for name in measures if name not in (*columns, *OF_A_RUN)]
    runs = rows.select(*columns, *further).partition_by(RUN, as_dict=True)
    replicates, numbers = rows["replicate"].unique().sort(), {}
    for one, other in pairs:
        aligned = [
            run
            for replicate in replicates
            if (one, replicate) in runs and (other, replicate) in runs
            for run in budget.align(runs[one, replicate], runs[other, replicate], window)
        ]
        if aligned:
            both = per_run(pl.concat(aligned, how="diagonal_relaxed"), measures)
            numbers[one, other] = both.filter(condition=one), both.filter(condition=other)
    return numbers
