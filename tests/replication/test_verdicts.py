"""Verdicts on made-up curves, whose right answers are known."""

import numpy as np
import polars as pl
import pytest

import tutee
from tutee.analysis.results import Results
from tutee.replication.claims import CLAIMS
from tutee.replication.presets import PRESETS
from tutee.replication.verdicts import Evidence, judge
from tutee.study.storage.outcome import Outcome

GENERATIONS = np.arange(400)
COLUMNS = "fitness_mean", "innate_fitness_mean", "genotypic_diversity", "phenotypic_diversity"


def evidence(preset, curves=None, *, noise=0.002, seed=0, failed=0, overrides=None):
    """Curves are flat at 0.5 unless given as curves[arm, column]. Runs differ by `noise`."""
    study, rng, frames, runs = tutee.load(preset, overrides), np.random.default_rng(seed), [], []
    for arm, _, settings in study.conditions:
        for replicate in range(study.replicates):
            values = {
                column: np.zeros(400)
                + (curves or {}).get((arm, column), 0.5)
                + rng.normal(0, noise)
                for column in COLUMNS
            }
            change = np.isin(GENERATIONS, settings.environment.planned(400))
            names = {"arm": arm, "replicate": replicate}
            frames.append(
                pl.DataFrame({**names, "generation": GENERATIONS, "change": change, **values})
            )
            runs.append({**names, "status": "failed" if replicate < failed else "done"})
    table = pl.concat(frames)
    return {
        preset: Evidence(preset, Results(Outcome(study, pl.DataFrame(runs), lambda _: table, {})))
    }


def verdicts(given):
    return dict(judge(given).claims.select("id", "verdict").rows())


def test_there_are_35_claims_on_the_five_presets():
    counts = {"P": 11, "T": 8, "C": 8, "S": 4, "R": 4}
    assert [c.id for c in CLAIMS] == [
        f"{k}{n + 1}" for k, size in counts.items() for n in range(size)
    ]
    assert {claim.preset for claim in CLAIMS} == PRESETS.keys()


@pytest.mark.parametrize(
    ("gain", "noise", "verdict"),
    [
        (0.1, 0.002, "supported"),
        (-0.1, 0.002, "contradicted"),
        (0.0, 0.0, "contradicted"),
        (0.002, 0.0001, "contradicted"),
        (0.01, 0.1, "inconclusive"),
    ],
)
def test_a_gain_must_be_shown_to_pass_the_margin(gain, noise, verdict):
    given = evidence("parity", {("culture", "fitness_mean"): 0.5 + gain}, noise=noise)
    assert verdicts(given)["P1"] == verdict


def test_a_claim_holds_only_if_every_part_does():
    dip = np.where(GENERATIONS == 200, 0.1, 0.9)
    both = {("culture", "fitness_mean"): dip, ("evolution", "fitness_mean"): dip}
    assert verdicts(evidence("parity", both))["P2"] == "supported"
    found = judge(evidence("parity", {("culture", "fitness_mean"): dip}))
    assert found.claims.filter(id="P2")["verdict"].item() == "contradicted"
    assert found.parts.filter(id="P2")["verdict"].to_list() == ["contradicted", "supported"]


def test_the_two_papers_claims_on_the_drop_point_opposite_ways():
    curves = {("culture", "fitness_mean"): np.where(GENERATIONS == 200, 0.1, 0.5)}
    assert verdicts(evidence("parity", curves))["P3"] == "supported"
    assert verdicts(evidence("parity-single", curves))["S2"] == "contradicted"


@pytest.mark.parametrize(
    ("gap", "noise", "verdict"),
    [(0, 0.002, "supported"), (0, 0.2, "inconclusive"), (-0.1, 0.002, "contradicted")],
)
def test_no_difference_needs_an_equivalence_test(gap, noise, verdict):
    given = evidence("parity-periodic", {("culture", "fitness_mean"): 0.5 + gap}, noise=noise)
    assert verdicts(given)["R2"] == verdict


@pytest.mark.parametrize(("noise", "verdict"), [(0.002, "supported"), (0.05, "contradicted")])
def test_no_overlap_is_about_single_runs(noise, verdict):
    given = evidence("connect-four", {("culture", "genotypic_diversity"): 0.6}, noise=noise)
    assert verdicts(given)["C6"] == verdict


def test_a_claim_across_presets_needs_both():
    games = evidence("tic-tac-toe", noise=0.1)
    assert "needs the parity preset" in judge(games).claims.filter(id="T8")["note"].item()
    assert verdicts(games | evidence("parity", seed=1))["T8"] == "supported"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"failed": 1}, "1 runs of the evolution arm failed or are missing"),
        ({"overrides": {"generations": 399}}, "400 generations"),
        ({"overrides": {"environment.at": [100]}}, "does not change when"),
    ],
)
def test_verdicts_are_withheld_without_the_right_runs(options, reason):
    claims = judge(evidence("parity", {("culture", "fitness_mean"): 0.9}, **options)).claims
    assert set(claims["verdict"]) == {"inconclusive"}
    assert claims["note"].str.contains(f"^withheld: .*{reason}").all()


def test_one_replicate_decides_nothing():
    curves = {("culture", "genotypic_diversity"): 0.9}
    given = evidence("connect-four", curves, overrides={"replicates": 1})
    assert set(verdicts(given).values()) == {"inconclusive"}
