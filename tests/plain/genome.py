"""A genome as a list of genes: its blocks, its network, and crossover."""

from typing import NamedTuple

import numpy as np

from tutee.model.genome import END, LINK, START

THRESHOLD = "threshold"
"""In a network, ``{label: {source: weight}}``, the source that stands for a node's threshold."""


class Gene(NamedTuple):
    """Ordered as the rivals for one label are: by value first."""

    value: float
    label: int
    kind: int


def rotated(genome, by):
    return genome[by:] + genome[:by]


def blocks(genome):
    """{label: places}, from the start marker up to the next marker that is on."""
    starts = [place for place, gene in enumerate(genome) if gene.kind == START]
    found = {}
    for start in sorted(starts, key=lambda place: rotated(genome, place)):
        places = [start]
        while genome[place := (places[-1] + 1) % len(genome)].kind not in (START, END):
            places.append(place)
        found.setdefault(genome[start].label, places)
    return found


def dormant(genome):
    """For each place, whether it is outside every block and the end marker that closes one."""
    active = set()
    for places in blocks(genome).values():
        after = (places[-1] + 1) % len(genome)
        active |= {*places, after} if genome[after].kind == END else set(places)
    return [place not in active for place in range(len(genome))]


def sources_for(label, nodes, anatomy):
    """The labels that may feed a node: inputs, and the hidden nodes below it."""
    below = min(label, anatomy.inputs + anatomy.hidden)
    return [source for source in range(below) if source < anatomy.inputs or source in nodes]


def decode(genome, anatomy):
    nodes, network = blocks(genome), {}
    for label, places in sorted(nodes.items()):
        weights = network[label] = {THRESHOLD: genome[places[0]].value}
        legal = sources_for(label, nodes, anatomy)
        for value, source, kind in (genome[place] for place in places):
            if kind == LINK and source in legal:
                weights[source] = float(np.float32(weights.get(source, 0.0) + value))
    return network


def crossed(parent, donor, stretch, anatomy):
    """The child that has the donor's gene ``stretch[place]`` at some places, its links repaired."""
    child = [donor[stretch[at]] if at in stretch else gene for at, gene in enumerate(parent)]
    nodes, parents_nodes, donors_nodes = blocks(child), blocks(parent), blocks(donor)
    for label, places in nodes.items():
        for place in places:
            gene, had = child[place], donors_nodes if place in stretch else parents_nodes
            if gene.kind == LINK and gene.label in had and gene.label not in nodes:
                legal = sources_for(label, nodes, anatomy)
                _, nearest = min((abs(source - gene.label), source) for source in legal)
                child[place] = gene._replace(label=nearest)
    return child
