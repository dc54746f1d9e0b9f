import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

from tutee.analysis.measures import LABELS
from tutee.errors import InputError
from tutee.study.spec.contrasts import OF_A_RUN


def fitness(results, arm, *conditions):
    """[replicate, generation]"""
    rows = results.generations.filter(*conditions, arm=arm)
    return rows["fitness_mean"].to_numpy().reshape(-1, results.study.generations)


@pytest.mark.parametrize(
    ("module", "heavy"), [("results", {"numba", "scipy", "matplotlib"}), ("report.page", {"numba"})]
)
def test_imports_are_light(module, heavy):
    code = f"import sys, tutee.analysis.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "polars" in loaded
    assert not heavy & set(loaded)


def test_every_column_and_measure_is_documented(parity, game):
    page = (Path(__file__).parents[2] / "docs/results.md").read_text(encoding="utf-8")
    names = {*parity.generations.columns, *game.generations.columns, *LABELS, *OF_A_RUN}
    assert [name for name in names if f"`{name}`" not in page] == []


def test_summary_has_a_row_for_each_condition_finished_or_not(parity, altered):
    evolution, culture = altered(parity, pl.col("arm") == "evolution").summary().to_dicts()
    assert (evolution["runs"], evolution["evaluations"]) == (5, 8 * 6)
    assert evolution["level_before"] == pytest.approx(fitness(parity, "evolution")[:, :4].mean())
    assert (culture["runs"], culture["final_fitness"]) == (0, None)
    assert altered(parity, pl.lit(False)).summary()["runs"].to_list() == [0, 0]


def test_recovery_names_each_run(parity):
    rows, runs = parity.recovery().filter(arm="culture"), fitness(parity, "culture")
    assert rows["replicate"].to_list() == [0, 1, 2, 3, 4]
    assert rows["drop"].to_numpy() == pytest.approx(runs[:, :4].mean(1) - runs[:, 4:].min(1))


def test_compare_is_a_paired_test_over_the_window(parity):
    (row,) = parity.compare("fitness_mean", generations=(2, 6)).to_dicts()
    ours, theirs = (fitness(parity, arm)[:, 2:6].mean(1) for arm in ("culture", "evolution"))
    test = stats.ttest_rel(ours, theirs)
    assert (row["low"], row["high"]) == pytest.approx(tuple(test.confidence_interval()))
    assert row["p"] == pytest.approx(test.pvalue)
    assert (row["baseline_evaluations"], row["baseline_learning_steps"]) == (4 * 6, 0)


def test_a_budget_compares_arms_at_equal_cost(parity):
    """Peers are ranked before they teach, so after generation 0 culture assesses twice over."""
    (row,) = parity.compare("final_fitness", budget={"evaluations": 24}).to_dicts()
    assert row["evaluations"] == row["baseline_evaluations"] == 18
    assert row["mean"] == pytest.approx(fitness(parity, "culture")[:, :2].mean())
    assert row["baseline_mean"] == pytest.approx(fitness(parity, "evolution")[:, [0, 2]].mean())


@pytest.mark.parametrize("baseline", ["evolution", "culture"])
def test_an_arm_that_a_sweep_cannot_affect_meets_every_value_once(swept, baseline):
    found = swept.compare("fitness_mean", baseline=baseline, where={"network.hidden": [2]})
    assert found.select("culture.cycles", "n").rows() == [(25, 3), (1, 3), (5, 3)]
    evolution = fitness(swept, "evolution", pl.col("network.hidden") == "[2]").mean()
    means = found["baseline_mean" if baseline == "evolution" else "mean"].to_numpy()
    assert means == pytest.approx(np.full(3, evolution))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measures": "recovery"}, "did you mean 'recover"),
        ({"measures": "lexicon_agreement"}, "not recorded"),
        ({"baseline": "evoluton"}, "did you mean 'evolution'"),
        ({"arms": "evolution"}, "needs another arm"),
        ({"generations": (4, 9)}, r"within \(0, 8\)"),
        ({"generations": 4}, "the first and the one after the last"),
        ({"where": {"culture.cycle": 1}}, "did you mean 'culture.cycles'"),
        ({"where": {"culture.cycles": 2}}, r"swept over \[25, 1, 5\]"),
        ({"budget": {"steps": 1}}, "did you mean 'learning_steps'"),
        ({"budget": 100}, "evaluations"),
        ({"margin": -1}, "above 0"),
    ],
)
def test_compare_refuses_bad_options(swept, options, message):
    with pytest.raises(InputError, match=message):
        swept.compare(**options)
