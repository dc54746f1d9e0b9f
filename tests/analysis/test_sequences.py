"""The confidence sequence and the rules that rest on it."""

import math

import numpy as np
import pytest
from error_rates import CASES, error_rate, populations
from scipy import stats

from tutee.analysis.statistics.sequences import Moments, boundary, detectable, gap, sd_influence


@pytest.mark.parametrize(("n", "factor"), [(20, 0.75219), (100, 0.30352), (500, 0.14101)])
def test_the_boundary_has_its_known_values(n, factor):
    assert boundary(n, 0.05) / math.sqrt(n) == pytest.approx(factor, abs=1e-5)


def test_the_interval_is_widened_for_few_values_and_toward_their_tail():
    c = boundary(20, 0.05)
    student = stats.t.isf(stats.norm.sf(c), 19)
    low, high = Moments(1.0, 2.0, 1.5).interval(20, 0.05)
    assert low == pytest.approx(1 - 2 * student / math.sqrt(20))
    assert high == pytest.approx(1 + 2 * (student / math.sqrt(20) + 1.5 * (2 * c**2 + 1) / 120))
    _, high = Moments(0.0, 1.0, 1.5).interval(10**6, 0.05)
    assert high == pytest.approx(boundary(10**6, 0.05) / 1000, rel=0.005)


def test_moments_agree_with_scipy():
    values = np.random.default_rng(0).exponential(size=30)
    assert Moments.of(values) == pytest.approx(
        (values.mean(), stats.tstd(values), stats.skew(values))
    )


def test_equal_values_show_no_more_than_a_sign_test():
    same = Moments.of(np.full(10, 0.1))
    assert same.interval(10, 0.002) == (0.1, 0.1)
    assert same.interval(10, 0.001) == same.interval(9, 0.05) == (-math.inf, math.inf)


def test_the_detectable_effect_is_found_one_time_in_three():
    assert [detectable(20, 2), detectable(10, 2)] == pytest.approx([0.496, 0.722], abs=0.001)
    runs = np.random.default_rng(0).normal(detectable(20, 1), size=(20, 20_000))
    assert (stats.ttest_1samp(runs, 0).pvalue < 0.05).mean() == pytest.approx(1 / 3, abs=0.01)


@pytest.mark.parametrize("runs", [2, 20])
def test_arms_at_the_gap_overlap_half_the_time(runs):
    high, low = np.random.default_rng(0).normal(size=(2, 20_000, runs))
    assert (high.min(axis=1) + gap(runs) > low.max(axis=1)).mean() == pytest.approx(0.5, abs=0.01)


def test_influence_values_give_the_pooled_sd_and_its_standard_error():
    a, b = np.random.default_rng(0).normal(0, 3, size=(2, 5000))
    values = sd_influence(a, b)
    assert values.mean() == pytest.approx(math.sqrt((stats.tvar(a) + stats.tvar(b)) / 2))
    assert stats.sem(values) == pytest.approx(3 / math.sqrt(4 * 5000), rel=0.05)


@pytest.mark.parametrize("shape", ["Normal", "Exponential", "Two peaks: 5% lie 6 SDs away"])
def test_wrong_verdicts_are_rare_however_often_one_looks(shape):
    trials = 200
    rate = error_rate(populations()[shape], list(CASES.values()), trials, most=60)
    assert rate < 0.05 + math.sqrt(0.05 * 0.95 / trials)
