"""Search the fair readings, in combination, for the one closest to the papers' results.

A reading is fair if it moves no stated value. Combinations are drawn at random and scored as claims
supported less claims contradicted. Each task gets its own best, which the parity presets share.
Writes exploratory.toml, and search.csv with every verdict on every combination.

Usage: python studies/search.py [RESULTS_FOLDER]
"""

import json
import random
import sys
from pathlib import Path

import polars as pl
import tomli_w

import tutee
from tutee.api.running import runner
from tutee.replication.presets import PRESETS
from tutee.replication.readings import SLOW_REPLICATES, Reading, Times, changes_of, prefix
from tutee.replication.verdicts import Evidence, judge

HERE = Path(__file__).parent
SEARCH_SEED, CONFIRMATION_SEED = 2001, 3001
TRIES = {"parity": 60, "tic-tac-toe": 30, "connect-four": 12}
CHOICES = {
    "evolution.tournament": [2, 3, 5],
    "evolution.elites": [0, 2],
    "evolution.mutation_unit": ["gene", "node", "offspring"],
    "evolution.marker_mutation": [0.0005, 0.005],
    "network.initial_weight": [Times(0.3), Times(1)],
    "culture.match": ["label", "order"],
    "culture.error": ["cross-entropy", "squared"],
    "culture.rate": [Times(1), Times(3), Times(10), Times(30)],
    "culture.noise_size": [0.5, 1.0],
    "measures.phenotype": ["taught", "innate"],
    "task.reversal": ["inverted", "misere"],
    "task.lesson": ["weighed", "played"],
}


def presets_of(kind):
    return [name for name in PRESETS if tutee.load(name).base["task.kind"] == kind]


def combinations(kind):
    """Each is drawn from a stream of its own, so that more tries keep the earlier ones."""
    for number in range(TRIES[kind]):
        luck = random.Random(f"{kind} {number}")
        drawn = {key: values[int(luck.random() * len(values))] for key, values in CHOICES.items()}
        changes = changes_of(Reading("", drawn), tutee.load(kind).base)
        yield {key: round(v, 6) if isinstance(v, float) else v for key, v in changes.items()}


def try_out(kind, opened, folder):
    """Every verdict on every combination for one task."""
    tried = dict(enumerate(combinations(kind)))
    results = {}
    for preset in presets_of(kind):
        study = tutee.load(preset)
        arms = {prefix(n) + arm: tried[n] | study.arms[arm] for n in tried for arm in study.arms}
        size = SLOW_REPLICATES.get(preset, study.replicates)
        table = study.table() | {"seed": SEARCH_SEED, "replicates": size, "arms": arms}
        results[preset] = opened.run(tutee.load(table), folder / preset)
    return pl.concat(
        judge({name: Evidence(name, each, prefix(n)) for name, each in results.items()})
        .claims.select("id", "verdict")
        .with_columns(task=pl.lit(kind), combination=n, settings=pl.lit(json.dumps(changes)))
        for n, changes in tried.items()
    )


def write_study(verdicts):
    score = (pl.col("verdict") == "supported").cast(int) - (pl.col("verdict") == "contradicted")
    scores = verdicts.group_by("task", "settings", maintain_order=True).agg(score=score.sum())
    best = scores.sort("score", descending=True, maintain_order=True).unique("task", keep="first")
    arms = {}
    for kind in TRIES:
        changes = json.loads(best.filter(task=kind)["settings"].item())
        for preset in presets_of(kind):
            study = tutee.load(preset)
            arms |= {
                prefix(preset) + arm: study.base | changes | study.arms[arm] for arm in study.arms
            }
    first, *others = arms.values()
    common = {key: first[key] for key in first if all(o.get(key) == first[key] for o in others)}
    own = {arm: {key: keys[key] for key in keys if key not in common} for arm, keys in arms.items()}
    counts = ", ".join(f"{count} on {kind}" for kind, count in TRIES.items())
    header = (
        "# EXPLORATORY: the fair readings closest to the papers' results, picked for their\n"
        f"# verdicts from {sum(TRIES.values())} combinations ({counts}).\n"
        "# The seed is one that the search did not use. Written by search.py.\n"
    )
    extent = {"seed": CONFIRMATION_SEED, "replicates": 20, "generations": 400}
    table = extent | common | {"arms": own}
    (HERE / "exploratory.toml").write_text(header + tomli_w.dumps(table))


def main(folder="results/search"):
    with runner() as opened:
        verdicts = pl.concat(try_out(kind, opened, Path(folder)) for kind in TRIES)
    wide = verdicts.pivot("id", index=["task", "combination", "settings"], values="verdict")
    wide.write_csv(HERE / "search.csv")
    write_study(verdicts)


if __name__ == "__main__":
    main(*sys.argv[1:])
