"""The cost of one step of one weight, on inputs that the kernels were not tuned to.

A step is one agent meeting one stimulus, to be scored or taught. Each case's time is divided by its
steps and by its weights (the larger of its links plus nodes, and a third of its genes), and set
against the usual case. Also gives the opponent's hit rate and a connect-four run's peak memory.

Usage: python benchmarks/breadth.py
"""

import resource
import time

import tutee
from tutee.model.genome import genome_length
from tutee.simulation.generation import Simulation

BASE = {"replicates": 5, "evolution.mutation_unit": "gene"}
CASES = {
    "usual": {},
    "20 agents": {"population.size": 20},
    "50 agents": {"population.size": 50},
    "10,000 agents": {"population.size": 10_000, "replicates": 1, "generations": 100},
    "3 bits": {"task.bits": 3},
    "10 bits": {"task.bits": 10, "generations": 50},
    "two layers": {"network.hidden": [10, 10]},
    "three layers": {"network.hidden": [10, 10, 10]},
    "sparse": {"network.hidden": [24], "network.density": 0.3},
    "bloated": {"network.dormant_nodes": 30, "network.dormant_links": 20},
    "mutating markers": {"evolution.marker_mutation": 0.02},
    "output imitation": {"culture.imitate": "outputs"},
}


def timed(settings):
    tutee.run(tutee.load(settings, {"replicates": 1, "generations": 2}), workers=1)
    study, start = tutee.load(settings), time.process_time()
    rows = tutee.run(study, workers=1, progress=False).generations
    return time.process_time() - start, rows, Simulation(study.job(study.conditions[0], 0))


def weight_steps(rows, simulation):
    steps = rows["learning_steps"] + rows["evaluations"] * simulation.task.dimensions.stimuli
    genes = genome_length(simulation.job.settings.network, simulation.anatomy)
    weights = (rows["links"] + rows["hidden_nodes"] + simulation.anatomy.outputs).clip(genes / 3)
    return (steps * weights).sum()


def patterns():
    print(f"{'case':18}{'ns, measures off':>18}{'x usual':>9}{'ns, measures on':>18}{'x usual':>9}")
    first = None
    for name, settings in CASES.items():
        bare, _, _ = timed(BASE | settings | {"measures.record": []})
        measured, rows, simulation = timed(BASE | settings)
        costs = [seconds / weight_steps(rows, simulation) * 1e9 for seconds in (bare, measured)]
        first = first or costs
        cells = (
            f"{cost:18.3f}{cost / usual:9.2f}" for cost, usual in zip(costs, first, strict=True)
        )
        print(f"{name:18}{''.join(cells)}", flush=True)


def connect_four(depth):
    settings = {"task.kind": "connect-four", "task.depth": depth, "population.size": 50}
    seconds, _, simulation = timed(settings | {"replicates": 1, "environment.at": [200]})
    asked, searched = simulation.task.opponent(False).counts
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"connect-four, depth {depth}: {seconds:.1f} s a run, {1 - searched / asked:.1%} of "
        f"{asked:,} moves from the table, peak memory {megabytes:.0f} MB"
    )


if __name__ == "__main__":
    connect_four(4)
    connect_four(6)
    patterns()
