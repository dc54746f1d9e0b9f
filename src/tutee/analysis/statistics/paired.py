"""Tests on one number per run.

Arms of one replicate start from the same population and meet the same changes, so they are compared
by their paired differences d, with Student's t: mean(d) / (sd(d) / sqrt(n)) on n - 1 degrees of
freedom. The effect size is Cohen's d_z = mean(d) / sd(d).
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from scipy import special

from tutee.study.spec.definition import Study

LEVEL = 0.05
_ROUNDING = 1e-12
"""Numbers that agree to this share of their size differ only in how they were computed."""

Pairs: TypeAlias = Mapping[tuple[int, int], tuple[pl.DataFrame, pl.DataFrame]]
"""For a condition and its baseline condition, by their places, the runs of each."""


class Estimate(NamedTuple):
    """A difference and its uncertainty."""

    difference: float
    error: float
    """The standard error: 0 if the runs do not vary, infinite if they are too few to tell."""
    freedom: float
    effect_size: float
    n: int
    test: str

    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""
        reach = self.error * float(special.stdtrit(max(self.freedom, 1), 1 - LEVEL / 2))
        return self.difference - reach, self.difference + reach

    def p_above(self, bound: float) -> float:
        """The one-sided p-value for the claim that the true difference is above a bound."""
        if math.isinf(self.error):
            return 1.0
        if self.error == 0:  # no spread, so all that the runs show is their common sign
            return 0.5**self.n if self.difference > bound else 1.0
        return float(special.stdtr(self.freedom, (bound - self.difference) / self.error))

    def p_below(self, bound: float) -> float:
        """The one-sided p-value for the claim that the true difference is below a bound."""
        return self._replace(difference=-self.difference).p_above(-bound)

    def p_different(self) -> float:
        """The two-sided p-value against no difference."""
        return min(1.0, 2 * min(self.p_above(0), self.p_below(0)))

    def p_equivalent(self, margin: float) -> float:
        """The p-value of two one-sided tests (TOST) that the difference is within the margin."""
        return max(self.p_above(-margin), self.p_below(margin))


def paired(differences: ArrayLike) -> Estimate:
    """Estimate the mean of one difference per replicate."""
    values = np.asarray(differences, float)
    n, mean = len(values), float(values.mean()) if len(values) else math.nan
    if n < 2:
        return Estimate(mean, math.inf, 0, math.nan, n, "too few runs")
    if np.ptp(values) == 0:
        return Estimate(
            mean, 0, n - 1, math.copysign(math.inf, mean) if mean else 0, n, "sign test"
        )
    spread = float(values.std(ddof=1))
    return Estimate(mean, spread / math.sqrt(n), n - 1, mean / spread, n, "paired t-test")


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, which bounds the chance of any false finding in a family."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(np.argsort(p_values, kind="stable")):
        highest = max(highest, (len(p_values) - rank) * p_values[place])
        adjusted[place] = min(highest, 1.0)
    return adjusted


def pairs_of(study: Study, arm: str, baseline: str) -> list[tuple[int, int]]:
    """The conditions of two arms that meet at some point of the sweep, by their places."""
    placed = list(enumerate(study.conditions))
    groups: dict[tuple[str, ...], dict[str, list[int]]] = {}
    for place, condition in (each for each in placed if each[1].arm == baseline):
        keys = tuple(key for key, value in condition.point.items() if value is not None)
        shown = repr([condition.point[key] for key in keys])
        groups.setdefault(keys, {}).setdefault(shown, []).append(place)
    found = []
    for place, condition in (each for each in placed if each[1].arm == arm):
        given = {key: value for key, value in condition.point.items() if value is not None}
        for keys, by_values in groups.items():
            if given.keys() >= set(keys):
                others = by_values.get(repr([given[key] for key in keys]), [])
            else:
                candidates = itertools.chain(*by_values.values())
                others = [other for other in candidates if study.conditions[other].covers(given)]
            found += [(place, other) for other in others]
    return found


def compare(
    study: Study,
    pairs: Pairs,
    measures: Sequence[str],
    margin: float | None = None,
    costs: Sequence[str] = (),
) -> pl.DataFrame:
    """Compares conditions with their baselines. Returns a row for each pair and measure.

    A run is a row with ``replicate``, the measures and the `costs`, which are only averaged. Only
    replicates that both conditions have count. Holm's correction covers all the rows returned. With
    a `margin`, arms that do not differ are called equivalent only if a test shows that they are.
    Censored times cannot show that arms are alike, so with any that finding is "unclear".
    """
    rows, estimates, notes = [], [], []
    for (one, other), (ours, theirs) in pairs.items():
        runs = ours.join(theirs, on="replicate").sort("replicate")
        arms = study.conditions[one].arm, study.conditions[other].arm
        for measure in measures:
            both = _both(runs, measure)
            known = ~np.isnan(both).any(axis=1)
            if known.any():
                first, second = both[known].T
                equal = np.isclose(first, second, rtol=_ROUNDING, atol=0)
                estimates.append(paired(np.where(equal, 0, first - second)))
                rows.append((one, other, *arms, measure, *both[known].mean(axis=0)))
                spent = [mean for cost in costs for mean in _both(runs, cost)[known].mean(axis=0)]
                censored = [0, 0]
                if measure == "recovery_time":
                    censored = _both(runs, "censored")[known].sum(axis=0, dtype=int).tolist()
                notes.append((*spent, *censored))
    names = "condition", "baseline_condition", "arm", "baseline", "measure", "mean", "baseline_mean"
    kinds = [pl.Int64] * 2 + [pl.String] * 3 + [pl.Float64] * 2
    frame = pl.DataFrame(rows, schema=dict(zip(names, kinds, strict=True)), orient="row")
    noted = {**dict.fromkeys(costs, pl.Float64), "censored": pl.Int64}
    schema = {side + name: kind for name, kind in noted.items() for side in ("", "baseline_")}
    frame = frame.hstack(_findings(estimates, margin))
    frame = frame.hstack(pl.DataFrame(notes, schema=schema, orient="row"))
    alike = pl.col("finding").is_in(["no difference", "equivalent"])
    unknown = alike & (pl.col("censored") + pl.col("baseline_censored") > 0)
    return frame.with_columns(finding=pl.when(unknown).then(pl.lit("unclear")).otherwise("finding"))


def _both(runs: pl.DataFrame, column: str) -> NDArray[np.float64]:
    """[replicate, side]: a column of paired runs, with NaN for null."""
    sides = [runs[name].cast(pl.Float64).to_numpy() for name in (column, f"{column}_right")]
    return np.column_stack(sides)


def _findings(estimates: list[Estimate], margin: float | None) -> pl.DataFrame:
    p_values = [estimate.p_different() for estimate in estimates]
    alike = holm([estimate.p_equivalent(margin) if margin else 1 for estimate in estimates])
    rows = []
    for estimate, p, p_holm, p_alike in zip(
        estimates, p_values, holm(p_values), alike, strict=True
    ):
        if estimate.difference == estimate.error == 0:
            finding = "no difference"
        elif p_holm < LEVEL:
            finding = "higher" if estimate.difference > 0 else "lower"
        else:
            finding = "equivalent" if p_alike < LEVEL else "unclear"
        size = estimate.difference, *estimate.interval(), estimate.effect_size
        rows.append((estimate.n, *size, p, p_holm, estimate.test, finding))
    numbers = dict.fromkeys(("difference", "low", "high", "effect_size", "p", "p_holm"), pl.Float64)
    schema = {"n": pl.Int64, **numbers, "test": pl.String, "finding": pl.String}
    return pl.DataFrame(rows, schema=schema, orient="row").fill_nan(None)
