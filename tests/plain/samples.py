"""Irregular genomes, and the way between plain agents and the kernels' arrays."""

import functools
import random

import numpy as np
import pytest

from plain.genome import THRESHOLD, Gene, rotated
from tutee.model.genome import END, END_OFF, LINK, ON, START, START_OFF, Anatomy, check_genomes
from tutee.model.network import links_of, weights_of

POPULATIONS = [
    (1, Anatomy(1, 0, 1)),
    (2, Anatomy(4, 70, 2)),
    (3, Anatomy(70, 6, 2)),
    (3, Anatomy(60, 8, 1)),
    (51, Anatomy(5, 6, 1)),
    (64, Anatomy(2, 3, 3)),
    (65, Anatomy(3, 5, 2)),
    (130, Anatomy(3, 4, 1)),
    (18, Anatomy(6, 4, 7)),
]


def populations(least=1):
    """Run a test on populations around the size of a cohort, some with over 64 labels."""
    cases = [case for case in POPULATIONS if case[0] >= least]
    names = ["{}x{}-{}-{}".format(agents, *anatomy) for agents, anatomy in cases]
    return pytest.mark.parametrize(("agents", "anatomy"), cases, ids=names)


@functools.cache
def irregular(agents, anatomy, seed=0):
    """Genomes in which all that can go wrong does. Every tenth has no block, or only one."""
    rng = random.Random(f"{agents}{anatomy}{seed}")
    genomes = [_irregular(rng, anatomy) for _ in range(agents)]
    for agent in range(9, agents, 10):
        kinds = {START: START_OFF, END: rng.choice((END, END_OFF))}
        genome = [gene._replace(kind=kinds.get(gene.kind, gene.kind)) for gene in genomes[agent]]
        if agent % 20 > 10:
            genome[rng.randrange(len(genome))] = Gene(1.0, sum(anatomy) - 1, START)
        genomes[agent] = genome
    return genomes


@functools.cache
def relatives(agents, anatomy):
    """Descendants of a few irregular genomes, with values of their own and at times one change."""
    rng, genomes = random.Random(f"{agents}{anatomy}"), []
    ancestors = [*irregular(10, anatomy)[:3], irregular(10, anatomy)[9]]
    for _ in range(agents):
        genome = [
            gene._replace(value=float(np.float32(rng.uniform(-1, 1))) * (gene.kind < END_OFF))
            for gene in rng.choices(ancestors, [6, 2, 1, 2])[0]
        ]
        gene = genome[place := rng.randrange(len(genome))]
        if rng.random() < 0.4:
            relabelled = gene._replace(label=rng.randrange(sum(anatomy)))
            genome[place] = relabelled if gene.kind == LINK else gene._replace(kind=gene.kind ^ ON)
        genomes.append(genome)
    return genomes


samples = pytest.mark.parametrize("sample", [irregular, relatives])


def _irregular(rng, anatomy):
    def value():
        # Round values make thresholds tie and duplicate links cancel.
        exact = rng.choice((-1.0, -0.0, 0.0, 1.0)) if rng.random() < 0.2 else rng.uniform(-1, 1)
        return float(np.float32(exact))

    def link(label):
        return Gene(value(), rng.randrange(label if rng.random() < 0.9 else sum(anatomy)), LINK)

    nodes, links = list(range(anatomy.inputs, sum(anatomy))), anatomy.inputs + 3
    genome, length = [], len(nodes) * (links + 3)
    labels = rng.sample(nodes, len(nodes))
    while len(genome) < length:
        label = labels.pop() if labels else rng.choice(nodes)
        genome.append(Gene(value(), label, START if rng.random() < 0.85 else START_OFF))
        genome += [link(label) for _ in range(rng.randrange(3 * links // 2))]
        genome += [Gene(0.0, 0, kind) for kind in rng.choice([[END]] * 4 + [[END_OFF], []])]
        genome += [link(label) for _ in range(rng.randrange(3))]
    return rotated(genome[:length], rng.randrange(length))


def pack(genomes, anatomy):
    values, labels, kinds = np.array(genomes, float).transpose(2, 0, 1)
    return check_genomes(kinds.astype(int), labels.astype(int), values, anatomy)


def unpack(genomes):
    columns = genomes.values.tolist(), genomes.labels.tolist(), genomes.kinds.tolist()
    return [list(map(Gene, *genome, strict=True)) for genome in zip(*columns, strict=True)]


def unpack_networks(networks):
    """Each agent's network, after checking that a link that it lacks has no weight."""
    inputs, hidden, _ = networks.anatomy
    names, unpacked = [*range(inputs + hidden), THRESHOLD], []
    for agent in range(networks.agents):
        weights, linked = weights_of(networks, agent), links_of(networks, agent)
        assert not weights[linked == 0].any()
        network = {}
        for node, source in np.argwhere(linked).tolist():
            network.setdefault(inputs + node, {})[names[source]] = float(weights[node, source])
        unpacked.append(network)
    return unpacked


def assert_alike(networks, expected, tolerance):
    """The same links, with nearly the same weights."""
    for network, other in zip(networks, expected, strict=True):
        found, wanted = (
            {(label, source): w for label, node in each.items() for source, w in node.items()}
            for each in (network, other)
        )
        assert found.keys() == wanted.keys()
        assert max((abs(found[link] - wanted[link]) for link in found), default=0) <= tolerance


def assert_rate(hits, trials, rate):
    """A count is within four standard deviations of its expectation."""
    assert abs(hits - trials * rate) <= 4 * (trials * rate * (1 - rate)) ** 0.5
