import math

import numpy as np
import polars as pl
import pytest
from made_up import scatter
from scipy import stats

from tutee.analysis.selection import Selection
from tutee.analysis.statistics.comparison import compare_arms
from tutee.analysis.statistics.paired import LEVEL, holm, paired
from tutee.simulation.advance import advance
from tutee.study.spec.definition import define

TWO_ARMS = define("two", {"arms": {"a": {"culture.enabled": False}, "b": {}}})


def compare(baseline, other, margin=None):
    """Compares runs of one generation, which have these values of a measure."""
    rows = pl.DataFrame(
        {"arm": arm, "replicate": replicate, "condition": condition, "generation": 0, "x": x}
        for condition, (arm, values) in enumerate({"a": baseline, "b": other}.items())
        for replicate, x in enumerate(values)
    ).with_columns(evaluations=1, learning_steps=0)
    found = compare_arms(rows, Selection(TWO_ARMS), "x", "a", (0, 1), margin=margin)
    return found.row(0, named=True)


def test_paired_agrees_with_scipy():
    a, b = np.random.default_rng(0).normal(size=(2, 12))
    estimate, reference = paired(a - b), stats.ttest_rel(a, b)
    assert estimate.p_different() == pytest.approx(reference.pvalue)
    assert estimate.interval() == pytest.approx(tuple(reference.confidence_interval()))
    assert estimate.effect_size == pytest.approx(reference.statistic / math.sqrt(12))
    lower = stats.ttest_1samp(a - b, -1, alternative="greater").pvalue
    upper = stats.ttest_1samp(a - b, 1, alternative="less").pvalue
    assert estimate.p_equivalent(1) == pytest.approx(max(lower, upper))


def test_holm_known_answer():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.9]) == [1, 1]


def test_identical_arms_show_no_difference():
    row = compare([0.1, 0.5, 0.7], [0.1, 0.5, 0.7])
    assert row["finding"] == "no difference"
    assert [row[name] for name in ("difference", "low", "high", "effect_size", "p")] == [
        0,
        0,
        0,
        0,
        1,
    ]


def test_one_replicate_decides_nothing():
    row = compare([0.1], [0.9, 0.8], margin=5)
    assert (row["n"], row["p"], row["finding"]) == (1, 1, "unclear")


def test_equivalence_needs_a_margin_and_evidence():
    runs = [0.0] * 8, [0.01, -0.01] * 4
    findings = [compare(*runs, m)["finding"] for m in (None, 0.002, 0.02)]
    assert findings == ["unclear", "unclear", "equivalent"]


@pytest.mark.parametrize(("effect", "margin"), [(0.3, None), (0.0, 0.3)])
def test_the_replicates_needed_decide_four_times_in_five(effect, margin):
    row = compare([0.0] * 12, effect + scatter(12), margin)
    assert row["finding"] == "unclear"
    n, level = row["replicates_needed"], LEVEL if margin else LEVEL / 2
    power = stats.nct.sf(stats.t.isf(level, n - 1), n - 1, 0.3 * math.sqrt(n))
    assert power == pytest.approx(0.8, abs=0.01)
    assert compare([0.0] * 12, 5 + scatter(12))["replicates_needed"] is None


def test_a_baseline_that_a_sweep_cannot_affect_meets_every_point():
    sweep = {"culture.cycles": [1, 2], "population.size": [4, 6]}
    study = define("swept", {"arms": TWO_ARMS.arms, "sweep": sweep})
    assert Selection(study).pairs("a") == [(2, 0), (3, 1), (4, 0), (5, 1)]
    assert Selection(study).pairs("b") == [(0, 2), (0, 4), (1, 3), (1, 5)]


def test_like_arms_are_called_different_no_more_often_than_the_level():
    """Real runs of one model on independent seeds, dealt into two arms again and again."""
    study = define("like", {"task.bits": 2, "population.size": 8, "measures.record": []})
    runs = [advance(study.job(study.conditions[0], r), None, 12).tables for r in range(300)]
    pool = np.array([[run["generations"]["fitness_mean"][g] for g in (1, 6, 11)] for run in runs])
    rng, trials, false = np.random.default_rng(1), 2000, 0
    for _ in range(trials):
        a, b = rng.choice(pool, (2, 20), replace=False)
        false += min(holm([paired(d).p_different() for d in (a - b).T])) < LEVEL
    assert 0.4 * LEVEL < false / trials < LEVEL + 2 * math.sqrt(LEVEL * (1 - LEVEL) / trials)
