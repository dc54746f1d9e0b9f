"""Tests on one number per run.

Arms of one replicate start from the same population and meet the same changes, so they are compared
by their paired differences d, with Student's t: mean(d) / (sd(d) / sqrt(n)) on n - 1 degrees of
freedom. The effect size is Cohen's d_z = mean(d) / sd(d).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

LEVEL = 0.05
POWER_ALLOWANCE = float(special.ndtri(0.8))
"""An effect this many standard errors past a test's threshold is found four times in five."""
_ROUNDING = 1e-12
"""Numbers that agree to this share of their size differ only in how they were computed."""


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
        """Returns the 95% confidence interval."""
        reach = self.error * float(special.stdtrit(max(self.freedom, 1), 1 - LEVEL / 2))
        return self.difference - reach, self.difference + reach

    def p_above(self, bound: float) -> float:
        """Returns the one-sided p-value for the claim that the true difference is above a bound."""
        if math.isinf(self.error):
            return 1.0
        if self.error == 0:  # no spread, so all that the runs show is their common sign
            return 0.5**self.n if self.difference > bound else 1.0
        return float(special.stdtr(self.freedom, (bound - self.difference) / self.error))

    def p_below(self, bound: float) -> float:
        """Returns the one-sided p-value for the claim that the true difference is below a bound."""
        return self._replace(difference=-self.difference).p_above(-bound)

    def p_different(self) -> float:
        """Returns the two-sided p-value against no difference."""
        return min(1.0, 2 * min(self.p_above(0), self.p_below(0)))

    def p_equivalent(self, margin: float) -> float:
        """Returns the p-value of two one-sided tests (TOST) for a difference within the margin."""
        return max(self.p_above(-margin), self.p_below(margin))

    def runs_to_show(self, distance: float, level: float) -> float:
        """Returns about how many pairs let a one-sided test find an effect four times in five.

        `distance` is from the effect to the bound that it must pass.
        """
        if distance <= 0 or math.isinf(self.error):
            return math.inf
        if self.error == 0:
            return -math.log2(level)
        z = -float(special.ndtri(level))  # the last term allows for Student's longer tails
        return self.n * ((z + POWER_ALLOWANCE) * self.error / distance) ** 2 + z**2 / 2


def difference(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns one array less another, with 0 where they differ only by rounding."""
    return np.where(np.isclose(ours, theirs, rtol=_ROUNDING, atol=0), 0, ours - theirs)


def paired(differences: ArrayLike) -> Estimate:
    """Estimates the mean of one difference per replicate."""
    values = np.asarray(differences, float)
    n, mean = len(values), float(values.mean()) if len(values) else math.nan
    if n < 2:
        return Estimate(mean, math.inf, 0, math.nan, n, "too few runs")
    if np.ptp(values) == 0:
        effect_size = math.copysign(math.inf, mean) if mean else 0
        return Estimate(mean, 0, n - 1, effect_size, n, "sign test")
    spread = float(values.std(ddof=1))
    return Estimate(mean, spread / math.sqrt(n), n - 1, mean / spread, n, "paired t-test")


def holm(p_values: Sequence[float]) -> list[float]:
    """Returns p-values with Holm's correction, which bounds the chance of any false finding."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values, kind="stable")):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(highest, 1.0)
    return adjusted
