"""Comparisons at equal cost, on made-up arms whose right answer is known."""

import numpy as np
import polars as pl
import pytest

from tutee.analysis.results import Results
from tutee.errors import InputError
from tutee.study.spec.definition import define
from tutee.study.storage.outcome import Outcome

GENERATIONS, REPLICATES = 200, 8
MEASURES = ["final_fitness", "fitness_mean", "mean_best", "links", "evaluations"]


def rising(cost):
    return 1 - 0.5 * np.exp(-cost / 600)


def made_up(dear=40, curve=rising, lead=0.0, changes=((), ()), steps=(0, 0)):
    """Arms that cost 10 and `dear` evaluations a generation. The dear one is ahead by `lead`."""
    arms = {"cheap": {}, "dear": {"population.size": dear}}
    study = define("made up", {"arms": arms, "generations": GENERATIONS, "replicates": REPLICATES})
    generation, runs = np.arange(GENERATIONS), []
    for condition, (arm, each) in enumerate((("cheap", 10), ("dear", dear))):
        for replicate in range(REPLICATES):
            fitness = curve(each * (generation + 1)) + 0.01 * replicate + lead * condition
            names = {"arm": arm, "replicate": replicate, "condition": condition}
            columns = {
                "generation": generation,
                "change": np.isin(generation, changes[condition]),
                "chance": 0.0,
                "fitness_mean": fitness,
                "fitness_best": fitness + 0.1,
                "links": each * (generation + 1),
                "evaluations": each,
                "learning_steps": steps[condition] * (generation > 0),
            }
            runs.append(pl.DataFrame(names | columns))
    rows = pl.concat(runs)
    return Results(Outcome(study, rows.filter(generation=0), lambda _: rows, {}))


@pytest.mark.parametrize("window", [None, (10, 200)])
@pytest.mark.parametrize("budget", [500, 1234, 2000])
def test_arms_with_one_fitness_at_each_cost_do_not_differ(budget, window):
    found = made_up().compare(MEASURES, budget={"evaluations": budget}, generations=window)
    assert found["difference"].to_list() == [0] * len(MEASURES)
    assert set(found["finding"]) == {"no difference"}


@pytest.mark.parametrize("baseline", ["cheap", "dear"])
def test_a_known_lead_is_found(baseline):
    found = made_up(lead=0.03).compare(MEASURES[:3], baseline=baseline, budget={"evaluations": 900})
    assert found["difference"].to_numpy() == pytest.approx(0.03 if baseline == "cheap" else -0.03)


def test_final_fitness_covers_the_last_twenty_generations_of_the_dearer_arm():
    row = made_up().compare("final_fitness", budget={"evaluations": 1210}).row(0, named=True)
    expected = rising(np.arange(440, 1201, 40)).mean() + 0.035
    assert (row["mean"], row["baseline_mean"]) == pytest.approx((expected, expected))
    assert row["evaluations"] == row["baseline_evaluations"] == 1200


def test_costs_that_fall_between_generations_are_interpolated():
    results = made_up(dear=37, curve=lambda cost: cost / 8000)
    found = results.compare(MEASURES, budget={"evaluations": 1500})
    assert found["difference"].to_numpy() == pytest.approx(0, abs=1e-9)
    assert set(found["finding"]) == {"no difference"}


def test_a_change_at_equal_cost_is_measured_alike_in_both_arms():
    def curve(cost):
        return np.where(cost > 800, rising(cost - 800), 0.8)

    results = made_up(curve=curve, changes=([80], [20]))
    found = results.compare(budget={"evaluations": 2000})
    assert {"level_before", "drop", "recovery_time"} < set(found["measure"])
    assert set(found["finding"]) == {"no difference"}


def test_with_two_limits_a_run_ends_at_the_first_that_it_reaches():
    budget = {"evaluations": 1000, "learning_steps": 900}
    row = made_up(dear=10, steps=(0, 100)).compare("links", budget=budget).row(0, named=True)
    assert (row["learning_steps"], row["baseline_evaluations"]) == pytest.approx((900, 1000))


@pytest.mark.parametrize(
    ("arms", "budget", "message"),
    [
        ({}, {"evaluations": 39}, "too small: arm 'dear' has spent 40 evaluations"),
        ({}, {"evaluations": 3000}, "'cheap' never spends .* 2,000 evaluations; give at most"),
        ({"steps": (0, 50)}, {"learning_steps": 500}, "'cheap' never .* a budget of evaluations"),
        ({"steps": (0, 50)}, {"learning_steps": 20}, "'cheap' never .* a budget of evaluations"),
        ({"changes": ([30], [30])}, {"evaluations": 900}, "'cheap' meets a change after 300 ev"),
        ({"changes": ([30], [30])}, {"evaluations": 1900}, "different environments"),
        ({}, {"evaluations": 0}, "above 0"),
        ({}, {"evaluations": float("nan")}, "above 0"),
    ],
)
def test_a_budget_that_cannot_be_fair_is_refused_with_the_reason(arms, budget, message):
    with pytest.raises(InputError, match=message):
        made_up(**arms).compare("final_fitness", budget=budget)


def test_the_budgets_that_refusals_suggest_are_accepted():
    assert made_up().compare("fitness_mean", budget={"evaluations": 40})["n"].item() == REPLICATES
    found = made_up(changes=([30], [30])).compare(budget={"evaluations": 300})
    assert set(found["finding"]) == {"no difference"}
    assert "drop" not in found["measure"]
