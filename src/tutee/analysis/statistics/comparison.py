"""Arms against a baseline arm, with what each spent.

Two runs read at equal cost.

A generation of one arm may cost several of another. Measures over generations, such as the mean of
the last 20, would then cover different parts of a budget. So both runs are read at the same costs:
those at which the dearer run ends a generation. The cheaper run is interpolated linearly there.
"""

import math
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tutee.analysis.measures import (
    COSTS,
    DIVERSITIES,
    OF_A_RUN,
    RUN,
    check,
    measured,
    of_changes,
    per_run,
    within,
)
from tutee.analysis.selection import Selection, Window
from tutee.analysis.statistics import paired as statistics
from tutee.errors import InputError, unknown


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
    budget: "Budget",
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


class Budget:
    """The most that a run may spend, from generation 0, of one cost or of several.

    Raises InputError unless `limits` gives a number above 0 for each cost that it names.
    """

    def __init__(self, limits: Mapping[str, float]) -> None:
        if not isinstance(limits, Mapping):
            raise InputError(
                f"budget is {limits!r}; name the cost, as in {{'evaluations': 20_000}}"
            )
        for cost, most in limits.items():
            if cost not in COSTS:
                raise unknown("cost", str(cost), COSTS)
            if isinstance(most, bool) or not (isinstance(most, Real) and 0 < most < math.inf):
                raise InputError(f"budget: {cost} should be a number above 0, not {most!r}")
        self._limits = {cost: float(most) for cost, most in limits.items()}

    def align(self, one: pl.DataFrame, other: pl.DataFrame, window: Window) -> list[pl.DataFrame]:
        """Returns the rows of two whole runs at the same costs, within the budget and the window.

        The runs need the column ``arm``; all other columns must be numbers or ``change``. Raises
        InputError if the runs cannot be compared at equal cost.
        """
        cheap, dear = sorted((one, other), key=lambda run: self._spent(run)[-1])
        costs, own_costs = self._spent(dear), self._spent(cheap)
        first, stop = window
        start, end = max(costs[first], own_costs[first]), min(costs[stop - 1], 1)
        if start > 1:
            raise InputError(
                f"the budget is too small: arm {_arm(dear)} has spent {self._text(start)} by the "
                f"end of generation {first}, the first that counts; give at least that"
            )
        wanted = (start <= costs) & (costs <= end) & (np.arange(len(costs)) >= first)
        wanted[stop:] = False
        total = own_costs[stop - 1]
        if not wanted.any() or costs[wanted][-1] > total or total == 0 < costs[stop - 1]:
            raise self._unspent(cheap, total, start, window)
        self._check_changes(cheap, dear, costs[wanted][-1])
        if not np.array_equal(costs, own_costs):
            cheap = _interpolate(cheap, own_costs, costs).with_columns(dear["change"])
        return [cheap.filter(wanted), dear.filter(wanted)]

    def _spent(self, run: pl.DataFrame) -> NDArray[np.float64]:
        """The share of the budget that is gone at the end of each generation."""
        shares = [run[cost].to_numpy().cumsum() / most for cost, most in self._limits.items()]
        return np.asarray(np.max(shares, axis=0))

    def _text(self, share: float) -> str:
        """A share of the budget as amounts, such as "1,200 evaluations"."""
        amounts = (f"{share * most:,.0f} {cost}" for cost, most in self._limits.items())
        return " or ".join(amounts)

    def _unspent(self, run: pl.DataFrame, spent: float, least: float, window: Window) -> InputError:
        cure = "give at most that, or run more generations"
        if not spent:
            cure = "give a budget of evaluations"
        elif spent < least:
            cure = f"the other arm spends more by generation {window[0]}, so widen generations"
        return InputError(
            f"arm {_arm(run)} never spends the budget: by the end of generation {window[1] - 1} "
            f"it has spent {self._text(spent)}; {cure}"
        )

    def _check_changes(self, one: pl.DataFrame, other: pl.DataFrame, end: float) -> None:
        """Refuses runs whose environments change at different costs before `end` is spent."""
        starts = [
            {cost for cost in self._spent(run)[:-1][run["change"].to_numpy()[1:]] if cost < end}
            for run in (one, other)
        ]
        if unshared := starts[0] ^ starts[1]:
            cost = min(unshared)
            early, late = (one, other) if cost in starts[0] else (other, one)
            raise InputError(
                f"the arms are in different environments at equal cost: {_arm(early)} meets a "
                f"change after {self._text(cost)} and {_arm(late)} does not; give a budget of at "
                "most that, or set each arm's environment.at so that changes come at equal cost"
            )


def _arm(run: pl.DataFrame) -> str:
    return repr(run["arm"][0])


def _interpolate(
    run: pl.DataFrame, costs: NDArray[np.float64], wanted: NDArray[np.float64]
) -> pl.DataFrame:
    """A run's rows at the `wanted` costs. Costs become what was spent since the row before."""
    last = np.diff(costs, append=np.inf) > 0  # np.interp needs costs that strictly increase
    columns = {}
    for column in run.drop("arm", *RUN, "generation", "change").cast(pl.Float64):
        values = column.cum_sum() if column.name in COSTS else column
        found = np.interp(wanted, costs[last], values.to_numpy()[last])
        columns[column.name] = np.diff(found, prepend=0) if column.name in COSTS else found
    names = run.select("arm", *RUN, "generation")
    return names.hstack(pl.DataFrame(columns, nan_to_null=True))
