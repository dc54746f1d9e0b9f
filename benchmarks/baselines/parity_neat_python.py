"""neat-python, evolution only, population 100, seeded with 10 hidden nodes.

Usage: parity_neat_python.py [generations]      Needs: neat-python
"""

import itertools
import json
import statistics
import sys
import time
from importlib.metadata import version

import neat
from neat_setup import make_config

GENS = int(sys.argv[1]) if len(sys.argv) > 1 else 400
DATA = [(x, sum(x) % 2) for x in itertools.product((0.0, 1.0), repeat=5)]


hidden, links, eval_cpu = [], [], []


def evaluate(genomes, config):
    start = time.process_time()
    for _, g in genomes:
        net = neat.nn.FeedForwardNetwork.create(g, config)
        g.fitness = 1 - sum((net.activate(x)[0] - y) ** 2 for x, y in DATA) / 32
        hidden.append(len(g.nodes) - 1)
        links.append(len(g.connections))
    eval_cpu.append(time.process_time() - start)


population = neat.Population(make_config(5, 1))
w, c = time.perf_counter(), time.process_time()
best = population.run(evaluate, GENS)
w, c = time.perf_counter() - w, time.process_time() - c
print(
    json.dumps(
        {
            "bench": "neat-python",
            "version": version("neat-python"),
            "gens": GENS,
            "wall_s": w,
            "cpu_s": c,
            "evals_per_cpu_s": len(hidden) / c,
            "eval_share": sum(eval_cpu) / c,
            "mean_hidden": statistics.mean(hidden),
            "mean_links": statistics.mean(links),
            "species": len(population.species.species),
            "best_mse": 1 - best.fitness,
        }
    )
)
