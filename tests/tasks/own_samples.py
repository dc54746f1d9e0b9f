"""Small tasks as users would bring them, and short ways to run them."""

import itertools

import numpy as np

import tutee
from tutee.model.decoding import decode
from tutee.model.genome import founders
from tutee.simulation.advance import advance
from tutee.simulation.generation import Simulation
from tutee.tasks.protocol import World


class Majority:
    inputs, outputs = 3, 1

    def __init__(self, rows=10):
        self.rows = rows

    def score(self, agents, rng):
        bits = rng.integers(2, size=(self.rows, 3))
        return 1 - ((agents(bits)[:, :, 0] - (bits.sum(axis=1) > 1)) ** 2).mean(axis=1)


class Parity3:
    inputs, outputs = 3, 1

    def examples(self):
        bits = np.arange(8)[:, None] >> np.array([2, 1, 0]) & 1
        return bits, bits.sum(axis=1, keepdims=True) % 2


class Walk:
    """Stay near the origin. Agents see their own places, and drop out one by one."""

    inputs, outputs, cases = 1, 1, 2

    def reverse(self, cases):
        self.signs = np.where(cases, -1, 1)

    def score(self, agents, rng):
        place, alive = np.full(len(agents), rng.normal(0, 0.1)), np.ones(len(agents), bool)
        steps = np.zeros(len(agents))
        for step in range(8):
            push = agents(place[:, None, None], active=alive)[:, 0, 0] - 0.4
            place += self.signs[step % 2] * push
            steps += alive
            alive &= abs(place) < 1
        return steps


def flowers(rows=60):
    rng = np.random.default_rng(0)
    lines = ["length,soil,width,kind"]
    for length, width in rng.uniform(1, 7, (rows, 2)):
        kind = "abc"[int(length - 1) // 2]
        lines.append(f"{length:.2f},{rng.choice(['clay', 'sand', 'peat'])},{width:.1f},{kind}")
    return "\n".join(lines) + "\n"


def job_of(table, replicate=0):
    study = tutee.load({"population.size": 12, **table})
    return study.job(study.conditions[0], replicate)


def rows_of(table, generations=3):
    return advance(job_of(table), None, generations).tables["generations"]


def history(table, generations=2):
    """Each generation's population, with its context."""
    with Simulation(job_of(table)) as simulation:
        return list(itertools.islice(simulation.generations(), generations))


def stage(table, reversed_=False, replicate=0):
    """A task, some random networks and a world."""
    job = job_of(table, replicate)
    simulation = Simulation(job)
    task, genomes = simulation.task, founders(job.settings.network, simulation.anatomy, 12, 5)
    world = World(np.full(task.cases, reversed_), job.settings.task, task.first_state)
    return task, decode(genomes, simulation.units), world
