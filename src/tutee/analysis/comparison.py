"""Arms against a baseline arm, with what each spent."""

from collections.abc import Sequence

import polars as pl

from tutee.analysis import statistics
from tutee.analysis.columns import COSTS, DIVERSITIES, measured
from tutee.analysis.outcomes import of_changes, per_run
from tutee.study.outcome import Outcome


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
    outcome: Outcome,
    rows: pl.DataFrame,
    measures: Sequence[str],
    baseline: str,
    margin: float | None,
) -> pl.DataFrame:
    """A row for each other arm, point of the sweep and measure."""
    swept = list(outcome.study.sweep)
    numbers = per_run(rows, list(dict.fromkeys([*measures, *COSTS])))
    found = statistics.compare(outcome.study, numbers, measures, baseline, margin)
    costs = numbers.group_by("condition").agg(pl.col(COSTS).mean())
    ours = outcome.runs.select("condition", *swept).unique().join(costs, on="condition")
    theirs = ours.select(pl.all().name.prefix("baseline_"))
    both = found.join(ours, on="condition", maintain_order="left").join(
        theirs, on="baseline_condition", maintain_order="left"
    )
    return both.select(
        "arm",
        *(pl.coalesce(key, f"baseline_{key}") for key in swept),
        *found.drop("arm", "condition", "baseline_condition").columns,
        *(name for cost in COSTS for name in (cost, f"baseline_{cost}")),
    )
