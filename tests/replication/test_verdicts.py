"""The papers' claims, on made-up curves."""

import numpy as np
import pytest
from made_up import COLUMNS, results_of, scatter

import tutee
from tutee.replication.presets import PRESETS
from tutee.replication.report import judge_presets

DIP = np.where(np.arange(400) == 200, 0.1, 0.5)


def runs(preset, curves=None, *, noise=0.002, overrides=None):
    """Curves are flat at 0.5 unless given as curves[arm, column]. Runs differ by `noise`."""
    study = tutee.load(preset, {"replicates": 40} | (overrides or {}))
    noisy = {
        (arm, column): (curves or {}).get((arm, column), 0.5) + noise * scatter(40, seed)[:, None]
        for seed, arm in enumerate(study.arms)
        for column in COLUMNS
    }
    return {preset: results_of(study, noisy)}


def claim(given, name):
    return judge_presets(given).claims.filter(id=name).row(0, named=True)


def test_all_35_claims_can_be_tested_on_their_presets():
    names = [name for name in PRESETS if PRESETS[name].paper.name == "curran-oriordan"]
    claims = judge_presets({name: runs(name)[name] for name in names}).claims
    counts = {"P": 11, "T": 8, "C": 8, "S": 4, "R": 4}
    assert claims["id"].to_list() == [f"{k}{n + 1}" for k in counts for n in range(counts[k])]
    assert not claims["note"].str.contains("withheld").any()


@pytest.mark.parametrize(
    ("gain", "noise", "verdict"),
    [
        (0.1, 0.002, "supported"),
        (-0.1, 0.002, "contradicted"),
        (0.002, 0.0001, "too small"),
        (0.01, 0.1, "inconclusive"),
    ],
)
def test_a_gain_must_be_shown_to_pass_the_margin(gain, noise, verdict):
    given = runs("parity", {("culture", "fitness_mean"): 0.5 + gain}, noise=noise)
    assert claim(given, "P1")["verdict"] == verdict


def test_a_claim_on_both_arms_needs_both():
    one = {("culture", "fitness_mean"): DIP}
    both = one | {("evolution", "fitness_mean"): DIP}
    assert claim(runs("parity", both), "P2")["verdict"] == "supported"
    parts = judge_presets(runs("parity", one)).parts
    assert parts.filter(id="P2")["verdict"].to_list() == ["too small", "supported"]


def test_the_two_papers_claims_on_the_drop_point_opposite_ways():
    curves = {("culture", "fitness_mean"): DIP}
    assert claim(runs("parity", curves), "P3")["verdict"] == "supported"
    assert claim(runs("parity-single", curves), "S2")["verdict"] == "contradicted"


@pytest.mark.parametrize(("noise", "verdict"), [(0.002, "supported"), (0.05, "contradicted")])
def test_no_overlap_is_about_single_runs(noise, verdict):
    given = runs("connect-four", {("culture", "genotypic_diversity"): 0.6}, noise=noise)
    assert claim(given, "C6")["verdict"] == verdict


def test_a_claim_across_presets_needs_both():
    games = runs("tic-tac-toe", noise=0.1)
    assert "of the parity preset too" in claim(games, "T8")["note"]
    assert claim(games | runs("parity"), "T8")["verdict"] == "supported"


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ({"generations": 50}, "the study has 50 generations"),
        ({"environment.at": [100]}, "does not change when"),
        ({"environment.chance": 0.1}, "does not change when"),
    ],
)
def test_overrides_withhold_the_claims_that_they_make_untestable(overrides, reason):
    claims = runs("parity", overrides=overrides)["parity"].claims()
    assert claims["verdict"].to_list() == ["inconclusive"] * 11
    assert claims["note"].str.contains(f"^withheld: .*{reason}").all()
