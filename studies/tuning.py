"""Does the best culture beat the best evolution, if each arm is tuned with the same budget?

Each arm tries the same random draws from the ranges of identification.toml, and keeps the one with
the highest mean fitness over its last 20 generations. The winners are then run on fresh seeds. For
equal cost, evolution also runs as many times longer as teaching multiplies the stimuli that an
agent meets, with a learning step counted as one stimulus. The world does not change.

Usage: python studies/tuning.py [RESULTS_FOLDER]
"""

import sys
from pathlib import Path

import polars as pl
from identify import as_reading, draw

import tutee
from tutee.analysis.statistics.paired import paired
from tutee.replication.presets import PRESETS

TUNING_SEED, FRESH_SEED = 9002, 9003
FIRST_DRAW = 10_000
"""Far from the draws of the identification."""
GENERATIONS = 200
BUDGETS = {"parity": (100, 6, 100), "tic-tac-toe": (60, 6, 100), "connect-four": (30, 4, 40)}
"""Draws for each arm, runs of each draw, and runs of each winner."""


def final_fitness(preset, arms, folder, **design):
    """Returns each arm's runs' mean fitness over their last 20 generations."""
    design |= {"arms": arms, "claims": [], "measures.record": [], "environment.at": []}
    results = tutee.run(tutee.load(PRESETS[preset].table() | design), out=folder)
    last = results.generations.filter(pl.col("generation") >= design["generations"] - 20)
    runs = last.group_by("arm", "replicate").agg(pl.mean("fitness_mean")).sort("replicate")
    return {arm: runs.filter(arm=arm)["fitness_mean"].to_numpy() for arm in arms}


def tuned(preset, arm, folder):
    """Returns the settings of an arm's best draw. The scale of a game's score is the preset's."""
    (draws, replicates, _), source = BUDGETS[preset], PRESETS[preset]
    arms = {}
    for number in range(FIRST_DRAW, FIRST_DRAW + draws):
        settings = source.settings_of(as_reading(draw(number))) | source.table()["arms"][arm]
        arms[str(number)] = {key: settings[key] for key in settings if key != "task.score"}
    design = {"seed": TUNING_SEED, "replicates": replicates, "generations": GENERATIONS}
    fitness = final_fitness(preset, arms, folder / f"{preset}-{arm}", **design)
    return arms[max(arms, key=lambda name: fitness[name].mean())]


def compare(preset, folder):
    """Returns the winners' settings and fitness, and culture's lead with its 95% interval."""
    best = {arm: tuned(preset, arm, folder) for arm in ("evolution", "culture")}
    boards = 7 if best["culture"].get("task.lesson") == "played" else 1  # weighed for each move
    longer = round(GENERATIONS * (1 + PRESETS[preset].table()["culture.cycles"] / boards))
    design = {"seed": FRESH_SEED, "replicates": BUDGETS[preset][2]}
    fitness = final_fitness(preset, best, folder / preset, generations=GENERATIONS, **design)
    alone, path = {"longer": best["evolution"]}, folder / f"{preset}-longer"
    fitness |= final_fitness(preset, alone, path, generations=longer, **design)
    leads = {arm: paired(fitness["culture"] - fitness[arm]) for arm in ("evolution", "longer")}
    return {
        "settings": best,
        "longer": longer,
        "fitness": {arm: float(runs.mean()) for arm, runs in fitness.items()},
        "leads": {arm: (lead.difference, *lead.interval()) for arm, lead in leads.items()},
    }


if __name__ == "__main__":
    for name in BUDGETS:
        print(name, compare(name, Path(*sys.argv[1:] or ["results/replication"]) / "tuning"))
