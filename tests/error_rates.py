"""Simulates how often claims get a wrong verdict at any look. Run it for docs/claims.md's table.

Each claim's true effect lies just on a threshold, where errors are likeliest. The baseline's runs
do not vary, so the paired differences have all the skew of the arm's.
"""

import math

import numpy as np

import tutee
from tutee.analysis.statistics.decisions import Sample, decide
from tutee.analysis.statistics.sequences import detectable, gap
from tutee.study.execution.execute import next_look
from tutee.study.spec.claims import parse_claims
from tutee.study.spec.contrasts import contrasts

STUDY = tutee.load({"arms": {"a": {}, "b": {"culture.enabled": False}}})
POOLED_SD = math.sqrt(1 / 2)
SMALL = detectable(20, 2) * POOLED_SD
EITHER = "supported", "contradicted"
CASES = {
    "No effect": ({"expect": "higher"}, 0, EITHER),
    "Just detectable": ({"expect": "higher", "margin": 0.9 * SMALL}, SMALL, ("too small",)),
    "`same`, at the margin": ({"expect": "same", "margin": 0.5}, 0.5, EITHER),
    "`apart`, at the gap": ({"expect": "apart"}, gap(20) * POOLED_SD, EITHER),
}
"""A claim's keys, its true effect in SDs, and the verdicts that would be wrong."""


def populations():
    """Returns many values of each shape."""
    rng, size = np.random.default_rng(0), 100_000

    def two_peaks(share, distance):
        return rng.normal(size=size) + distance * (rng.random(size) < share)

    return {
        "Normal": rng.normal(size=size),
        "Exponential": rng.exponential(size=size),
        "Two peaks: 30% lie 6 SDs away": two_peaks(0.3, 6),
        "Two peaks: 5% lie 6 SDs away": two_peaks(0.05, 6),
        "Two peaks: 5% lie 10 SDs away": two_peaks(0.05, 10),
    }


def real_losses():
    """Returns the fitness that small parity runs lose at a change. Only a few had any to lose."""
    settings = {"task.bits": 4, "population.size": 20, "environment.at": [40], "seed": 77}
    settings |= {"network.initial_weight": 1.2, "network.weight_bound": 60.0}
    settings |= {"evolution.tournament": 5, "evolution.mutation_unit": "gene"}
    settings |= {"culture.rate": 1.4, "culture.error": "cross-entropy", "culture.match": "order"}
    study = tutee.load(settings | {"replicates": 300, "generations": 41, "measures.record": []})
    fitness = tutee.run(study, workers=1).generations["fitness_mean"].to_numpy().reshape(300, 41)
    return fitness[:, 30:40].mean(axis=1) - fitness[:, 40]


def error_rate(population, cases, trials, most=200):
    """Returns the share of studies in which one of some claims is ever given a wrong verdict."""
    rng, wrong = np.random.default_rng(1), 0
    population = (population - population.mean()) / population.std()
    shared = {"id": "H", "measure": "fitness_mean", "arm": "a", "baseline": "b"}
    made = [contrasts(*parse_claims([shared | keys]), {"": STUDY})[0] for keys, _, _ in cases]
    looks = [10]
    while looks[-1] < most:
        looks.append(next_look(looks[-1], most))
    for _ in range(trials):
        runs = [rng.choice(population, most) + effect for _, effect, _ in cases]
        for n in looks:
            samples = {i: [Sample(c, [runs[i][:n], np.zeros(n)])] for i, c in enumerate(made)}
            if any(verdict in cases[i][2] for i, verdict in decide(samples).items()):
                wrong += 1
                break
    return wrong / trials


if __name__ == "__main__":
    families = [*([case] for case in CASES.values()), list(CASES.values())]
    print("| Runs |", " | ".join(CASES), "| All four in one study |")
    for name, population in (populations() | {"Real runs": real_losses()}).items():
        rates = (f"{error_rate(population, cases, 1000):.1%}" for cases in families)
        print(f"| {name} |", " | ".join(rates), "|")
